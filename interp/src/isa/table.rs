//! The one table of instructions. The enum, the decoder, the printer and the handlers all expand from it.

/// Calls `$callback!` with every row: its name, its mnemonic, its format, and the method of `Exec` that runs it.
macro_rules! for_each_op {
    ($callback:ident) => {
        $callback! {
            // Rows that link come first: see `Opcode::unlinked`. Fields:
            GetFieldI8             "getfield.i8"              GET_I             => get_field::<i8>();
            GetFieldU16            "getfield.u16"             GET_I             => get_field::<u16>();
            GetFieldI16            "getfield.i16"             GET_I             => get_field::<i16>();
            GetField32             "getfield.32"              GET_I             => get_field::<i32>();
            GetField64             "getfield.64"              GET_I             => get_field::<i64>();
            GetFieldF32            "getfield.f32"             GET_F             => get_field::<f32>();
            GetFieldF64            "getfield.f64"             GET_D             => get_field::<f64>();
            PutFieldBool           "putfield.bool"            PUT               => put_field::<Boolean, false>();
            PutField8              "putfield.8"               PUT               => put_field::<i8, false>();
            PutField16             "putfield.16"              PUT               => put_field::<i16, false>();
            PutField32             "putfield.32"              PUT               => put_field::<i32, false>();
            PutField64             "putfield.64"              PUT               => put_field::<i64, false>();
            PutFieldObject         "putfield.object"          PUT_OBJECT        => put_field::<Reference, false>();
            PutFieldBoolSync       "putfield.bool.sync"       PUT               => put_field::<Boolean, true>();
            PutField8Sync          "putfield.8.sync"          PUT               => put_field::<i8, true>();
            PutField16Sync         "putfield.16.sync"         PUT               => put_field::<i16, true>();
            PutField32Sync         "putfield.32.sync"         PUT               => put_field::<i32, true>();
            PutField64Sync         "putfield.64.sync"         PUT               => put_field::<i64, true>();
            PutFieldObjectSync     "putfield.object.sync"     PUT_OBJECT        => put_field::<Reference, true>();
            GetStaticI8            "getstatic.i8"             GET_STATIC        => get_static::<i8>();
            GetStaticU16           "getstatic.u16"            GET_STATIC        => get_static::<u16>();
            GetStaticI16           "getstatic.i16"            GET_STATIC        => get_static::<i16>();
            GetStatic32            "getstatic.32"             GET_STATIC        => get_static::<i32>();
            GetStatic64            "getstatic.64"             GET_STATIC        => get_static::<i64>();
            PutStaticBool          "putstatic.bool"           PUT_STATIC        => put_static::<Boolean, false>();
            PutStatic8             "putstatic.8"              PUT_STATIC        => put_static::<i8, false>();
            PutStatic16            "putstatic.16"             PUT_STATIC        => put_static::<i16, false>();
            PutStatic32            "putstatic.32"             PUT_STATIC        => put_static::<i32, false>();
            PutStatic64            "putstatic.64"             PUT_STATIC        => put_static::<i64, false>();
            PutStaticObject        "putstatic.object"         PUT_STATIC_OBJECT => put_static::<Reference, false>();
            PutStaticBoolSync      "putstatic.bool.sync"      PUT_STATIC        => put_static::<Boolean, true>();
            PutStatic8Sync         "putstatic.8.sync"         PUT_STATIC        => put_static::<i8, true>();
            PutStatic16Sync        "putstatic.16.sync"        PUT_STATIC        => put_static::<i16, true>();
            PutStatic32Sync        "putstatic.32.sync"        PUT_STATIC        => put_static::<i32, true>();
            PutStatic64Sync        "putstatic.64.sync"        PUT_STATIC        => put_static::<i64, true>();
            PutStaticObjectSync    "putstatic.object.sync"    PUT_STATIC_OBJECT => put_static::<Reference, true>();

            // Constants that need resolving, allocation and type tests:
            Constant               "constant"                 CONSTANT          => constant::<i32>();
            Constant64             "constant.64"              CONSTANT          => constant::<i64>();
            New                    "new"                      NEW               => new_object();
            NewSlowly              "new.slowly"               NEW               => slowly(slow::new_object);
            NewArray               "newarray"                 NEW_ARRAY         => new_array();
            NewArrays              "multianewarray"           NEW_ARRAYS        => slowly(slow::new_arrays);
            CheckCast              "checkcast"                TYPE_TEST         => check_cast::<true>();
            CheckCastSecondary     "checkcast.secondary"      TYPE_TEST         => check_cast::<false>();
            InstanceOf             "instanceof"               TYPE_TEST         => instance_of::<true>();
            InstanceOfSecondary    "instanceof.secondary"     TYPE_TEST         => instance_of::<false>();

            // Calls:
            CallStatic             "call.static"              SHORT_CALL        => call_direct::<false>();
            CallSpecial            "call.special"             SHORT_CALL        => call_direct::<true>();
            CallInterfaceSpecial   "call.special.checked"     SHORT_CALL        => call_interface_special();
            CallEmpty              "call.special.empty"       SHORT_CALL        => call_empty::<true>();
            CallStaticEmpty        "call.static.empty"        SHORT_CALL        => call_empty::<false>();
            CallStaticLeaf         "call.static.leaf"         SHORT_CALL        => call_leaf::<false>();
            CallVirtual            "call.virtual"             LONG_CALL         => call_cached::<false>();
            CallInterface          "call.interface"           LONG_CALL         => call_cached::<true>();
            CallFinal              "call.final"               LONG_CALL         => call_direct::<true>();
            CallFinalLeaf          "call.final.leaf"          LONG_CALL         => call_leaf::<true>();
            CallAdapter            "call.dynamic"             LONG_CALL         => call_adapter();
            VirtualGetter          "call.virtual.getter"      GETTER            => cached_getter::<false>();
            InterfaceGetter        "call.interface.getter"    GETTER            => cached_getter::<true>();
            FinalGetter            "call.final.getter"        GETTER            => final_getter();
            CallSqrt               "call.sqrt"                UNARY_CALL        => call_unary(f64::sqrt);
            CallDAbs               "call.dabs"                UNARY_CALL        => call_unary(f64::abs);
            CallIAbs               "call.iabs"                UNARY_CALL        => call_unary(i32::wrapping_abs);
            CallBits               "call.bits"                UNARY_CALL        => call_unary(|bits: u64| bits);
            CallIMin               "call.imin"                BINARY_CALL       => call_binary(i32::min);
            CallIMax               "call.imax"                BINARY_CALL       => call_binary(i32::max);
            StringLength           "call.length"              STRING_LENGTH     => string_length();
            StringCharAt           "call.char"                STRING_CHAR       => string_char();

            // Moves:
            Nop                    "nop"                      NOTHING           => nothing();
            Move                   "move"                     MOVE              => unary(|a: i64| a);
            MoveObject             "move.object"              MOVE_OBJECT       => unary(|a: i64| a);
            Const32                "const"                    CONST_32          => const_32();
            Const64                "const.64"                 CONST_64          => const_64();
            Mirror                 "mirror"                   MIRROR            => mirror();

            // `int` arithmetic. A constant divisor is neither 0 nor -1.
            IAdd                   "iadd"                     I_II              => binary(i32::wrapping_add);
            ISub                   "isub"                     I_II              => binary(i32::wrapping_sub);
            IMul                   "imul"                     I_II              => binary(i32::wrapping_mul);
            IAnd                   "iand"                     I_II              => binary(<i32 as BitAnd>::bitand);
            IOr                    "ior"                      I_II              => binary(<i32 as BitOr>::bitor);
            IXor                   "ixor"                     I_II              => binary(<i32 as BitXor>::bitxor);
            IShl                   "ishl"                     I_II              => binary(i32::wrapping_shl);
            IShr                   "ishr"                     I_II              => binary(i32::wrapping_shr);
            IUshr                  "iushr"                    I_II              => binary(u32::wrapping_shr);
            IDiv                   "idiv"                     DIVIDE            => divide(i32::wrapping_div);
            IRem                   "irem"                     DIVIDE            => divide(i32::wrapping_rem);
            INeg                   "ineg"                     I_I               => unary(i32::wrapping_neg);
            IAddSmall              "iadd"                     I_SMALL           => with_small(|a: i32, b| a.wrapping_add((b as i16).into()));
            IAddImm                "iadd"                     I_IMM_32          => with_immediate(i32::wrapping_add);
            IMulImm                "imul"                     I_IMM_32          => with_immediate(i32::wrapping_mul);
            IAndImm                "iand"                     I_IMM_32          => with_immediate(i32::bitand);
            IOrImm                 "ior"                      I_IMM_32          => with_immediate(i32::bitor);
            IXorImm                "ixor"                     I_IMM_32          => with_immediate(i32::bitxor);
            IShlImm                "ishl"                     I_SMALL           => with_small(i32::wrapping_shl);
            IShrImm                "ishr"                     I_SMALL           => with_small(i32::wrapping_shr);
            IUshrImm               "iushr"                    I_SMALL           => with_small(u32::wrapping_shr);
            IDivImm                "idiv"                     I_IMM_32          => divide_by_immediate(i32::wrapping_div);
            IRemImm                "irem"                     I_IMM_32          => divide_by_immediate(i32::wrapping_rem);

            // `long` arithmetic. A constant divisor is neither 0 nor -1.
            LAdd                   "ladd"                     I_II              => binary(i64::wrapping_add);
            LSub                   "lsub"                     I_II              => binary(i64::wrapping_sub);
            LMul                   "lmul"                     I_II              => binary(i64::wrapping_mul);
            LAnd                   "land"                     I_II              => binary(<i64 as BitAnd>::bitand);
            LOr                    "lor"                      I_II              => binary(<i64 as BitOr>::bitor);
            LXor                   "lxor"                     I_II              => binary(<i64 as BitXor>::bitxor);
            LShl                   "lshl"                     I_II              => binary(i64::wrapping_shl);
            LShr                   "lshr"                     I_II              => binary(i64::wrapping_shr);
            LUshr                  "lushr"                    I_II              => binary(u64::wrapping_shr);
            LDiv                   "ldiv"                     DIVIDE            => divide(i64::wrapping_div);
            LRem                   "lrem"                     DIVIDE            => divide(i64::wrapping_rem);
            LNeg                   "lneg"                     I_I               => unary(i64::wrapping_neg);
            LAddImm                "ladd"                     I_IMM_64          => with_immediate(i64::wrapping_add);
            LMulImm                "lmul"                     I_IMM_64          => with_immediate(i64::wrapping_mul);
            LAndImm                "land"                     I_IMM_64          => with_immediate(i64::bitand);
            LOrImm                 "lor"                      I_IMM_64          => with_immediate(i64::bitor);
            LXorImm                "lxor"                     I_IMM_64          => with_immediate(i64::bitxor);
            LShlImm                "lshl"                     I_SMALL           => with_small(i64::wrapping_shl);
            LShrImm                "lshr"                     I_SMALL           => with_small(i64::wrapping_shr);
            LUshrImm               "lushr"                    I_SMALL           => with_small(u64::wrapping_shr);
            LDivImm                "ldiv"                     I_IMM_64          => divide_by_immediate(i64::wrapping_div);
            LRemImm                "lrem"                     I_IMM_64          => divide_by_immediate(i64::wrapping_rem);
            LCmp                   "lcmp"                     COLD_I_II         => binary(|a: i64, b: i64| a.cmp(&b) as i32);

            // `float` arithmetic:
            FAdd                   "fadd"                     F_FF              => binary(<f32 as Add>::add);
            FSub                   "fsub"                     F_FF              => binary(<f32 as Sub>::sub);
            FMul                   "fmul"                     F_FF              => binary(<f32 as Mul>::mul);
            FDiv                   "fdiv"                     F_FF              => binary(<f32 as Div>::div);
            FRem                   "frem"                     COLD_F_FF         => binary(<f32 as Rem>::rem);
            FNeg                   "fneg"                     F_F               => unary(f32::neg);
            FCmpL                  "fcmpl"                    COLD_I_FF         => binary(|a: f32, b: f32| a.partial_cmp(&b).map_or(-1, |o| o as i32));
            FCmpG                  "fcmpg"                    COLD_I_FF         => binary(|a: f32, b: f32| a.partial_cmp(&b).map_or(1, |o| o as i32));

            // `double` arithmetic:
            DAdd                   "dadd"                     D_DD              => binary(<f64 as Add>::add);
            DSub                   "dsub"                     D_DD              => binary(<f64 as Sub>::sub);
            DMul                   "dmul"                     D_DD              => binary(<f64 as Mul>::mul);
            DDiv                   "ddiv"                     D_DD              => binary(<f64 as Div>::div);
            DRem                   "drem"                     COLD_D_DD         => binary(<f64 as Rem>::rem);
            DNeg                   "dneg"                     D_D               => unary(f64::neg);
            DCmpL                  "dcmpl"                    COLD_I_DD         => binary(|a: f64, b: f64| a.partial_cmp(&b).map_or(-1, |o| o as i32));
            DCmpG                  "dcmpg"                    COLD_I_DD         => binary(|a: f64, b: f64| a.partial_cmp(&b).map_or(1, |o| o as i32));
            DAddImm                "dadd"                     D_IMM             => with_immediate(<f64 as Add>::add);
            DMulImm                "dmul"                     D_IMM             => with_immediate(<f64 as Mul>::mul);
            DDivImm                "ddiv"                     D_IMM             => with_immediate(<f64 as Div>::div);

            // Conversions. Rust's `as` saturates and maps NaN to 0, as Java's casts do. `l2i` needs no instruction.
            I2L                    "i2l"                      I_I               => unary(|a: i32| a as i64);
            I2F                    "i2f"                      F_I               => unary(|a: i32| a as f32);
            I2D                    "i2d"                      D_I               => unary(|a: i32| a as f64);
            L2F                    "l2f"                      F_I               => unary(|a: i64| a as f32);
            L2D                    "l2d"                      D_I               => unary(|a: i64| a as f64);
            F2I                    "f2i"                      I_F               => unary(|a: f32| a as i32);
            F2L                    "f2l"                      I_F               => unary(|a: f32| a as i64);
            F2D                    "f2d"                      D_F               => unary(|a: f32| a as f64);
            D2I                    "d2i"                      I_D               => unary(|a: f64| a as i32);
            D2L                    "d2l"                      I_D               => unary(|a: f64| a as i64);
            D2F                    "d2f"                      F_D               => unary(|a: f64| a as f32);
            I2B                    "i2b"                      I_I               => unary(|a: i32| i32::from(a as i8));
            I2C                    "i2c"                      I_I               => unary(|a: i32| i32::from(a as u16));
            I2S                    "i2s"                      I_I               => unary(|a: i32| i32::from(a as i16));

            // Arrays:
            Length                 "arraylength"              LENGTH            => array_length();
            LoadI8                 "load.i8"                  LOAD_I            => load_element::<i8>();
            LoadU16                "load.u16"                 LOAD_I            => load_element::<u16>();
            LoadI16                "load.i16"                 LOAD_I            => load_element::<i16>();
            Load32                 "load.32"                  LOAD_I            => load_element::<i32>();
            Load64                 "load.64"                  LOAD_I            => load_element::<i64>();
            LoadF32                "load.f32"                 LOAD_F            => load_element::<f32>();
            LoadF64                "load.f64"                 LOAD_D            => load_element::<f64>();
            Store8                 "store.8"                  STORE_I           => store_byte();
            Store16                "store.16"                 STORE_I           => store_element::<i16>();
            Store32                "store.32"                 STORE_I           => store_element::<i32>();
            Store64                "store.64"                 STORE_I           => store_element::<i64>();
            StoreF32               "store.f32"                STORE_F           => store_element::<f32>();
            StoreF64               "store.f64"                STORE_D           => store_element::<f64>();
            StoreObject            "store.object"             STORE_OBJECT      => store_object();

            // Branches. Swapping the registers gives the conditions that are missing.
            IfIEq                  "if.ieq"                   IF_II             => compare(i32::eq);
            IfINe                  "if.ine"                   IF_II             => compare(i32::ne);
            IfILt                  "if.ilt"                   IF_II             => compare(i32::lt);
            IfILe                  "if.ile"                   IF_II             => compare(i32::le);
            IfIEqImm               "if.ieq"                   IF_IMM_32         => compare_immediate(i32::eq);
            IfINeImm               "if.ine"                   IF_IMM_32         => compare_immediate(i32::ne);
            IfILtImm               "if.ilt"                   IF_IMM_32         => compare_immediate(i32::lt);
            IfIGeImm               "if.ige"                   IF_IMM_32         => compare_immediate(i32::ge);
            IfIGtImm               "if.igt"                   IF_IMM_32         => compare_immediate(i32::gt);
            IfILeImm               "if.ile"                   IF_IMM_32         => compare_immediate(i32::le);
            IfLEq                  "if.leq"                   IF_II             => compare(i64::eq);
            IfLNe                  "if.lne"                   IF_II             => compare(i64::ne);
            IfLLt                  "if.llt"                   IF_II             => compare(i64::lt);
            IfLLe                  "if.lle"                   IF_II             => compare(i64::le);
            IfLEqImm               "if.leq"                   IF_IMM_64         => compare_immediate(i64::eq);
            IfLNeImm               "if.lne"                   IF_IMM_64         => compare_immediate(i64::ne);
            IfLLtImm               "if.llt"                   IF_IMM_64         => compare_immediate(i64::lt);
            IfLGeImm               "if.lge"                   IF_IMM_64         => compare_immediate(i64::ge);
            IfLGtImm               "if.lgt"                   IF_IMM_64         => compare_immediate(i64::gt);
            IfLLeImm               "if.lle"                   IF_IMM_64         => compare_immediate(i64::le);
            IfFEq                  "if.feq"                   IF_FF             => compare(f32::eq);
            IfFNe                  "if.fne"                   IF_FF             => compare(f32::ne);
            IfFLt                  "if.flt"                   IF_FF             => compare(f32::lt);
            IfFLe                  "if.fle"                   IF_FF             => compare(f32::le);
            UnlessFLt              "unless.flt"               IF_FF             => compare(|a: &f32, b| !a.lt(b));
            UnlessFLe              "unless.fle"               IF_FF             => compare(|a: &f32, b| !a.le(b));
            IfDEq                  "if.deq"                   IF_DD             => compare(f64::eq);
            IfDNe                  "if.dne"                   IF_DD             => compare(f64::ne);
            IfDLt                  "if.dlt"                   IF_DD             => compare(f64::lt);
            IfDLe                  "if.dle"                   IF_DD             => compare(f64::le);
            UnlessDLt              "unless.dlt"               IF_DD             => compare(|a: &f64, b| !a.lt(b));
            UnlessDLe              "unless.dle"               IF_DD             => compare(|a: &f64, b| !a.le(b));
            IfSame                 "if.same"                  IF_OBJECTS        => compare(u32::eq);
            IfNotSame              "unless.same"              IF_OBJECTS        => compare(u32::ne);
            IfNull                 "if.null"                  IF_OBJECT         => test_null::<true>();
            IfNotNull              "unless.null"              IF_OBJECT         => test_null::<false>();
            IfClass                "if.class"                 GUARD             => guard::<true>();
            IfNotOverridden        "unless.overridden"        GUARD             => guard::<false>();
            NullCheck              "check"                    NULL_CHECK        => null_check();
            Goto                   "goto"                     GOTO              => goto();
            TableSwitch            "tableswitch"              TABLE_SWITCH      => table_switch();
            LookupSwitch           "lookupswitch"             LOOKUP_SWITCH     => lookup_switch();
            Jsr                    "jsr"                      JSR               => jsr();
            Ret                    "ret"                      RET               => slowly(slow::ret);
            Loop                   "loop"                     LOOP              => loop_header();
            Rejoin                 "rejoin"                   LOOP              => slowly(slow::rejoin);
            WarmCall               "warm"                     COUNTDOWN         => count_down();
            WarmLoop               "warm.loop"                COUNTDOWN         => count_down();
            Trace                  "trace"                    TRACE             => slowly(crate::trace::print);

            // Leaving a method:
            Return                 "return"                   RETURN            => return_register(!0);
            ReturnBool             "return.bool"              RETURN            => return_register(1);
            ReturnObject           "return.object"            RETURN_OBJECT     => return_register(!0);
            ReturnImm              "return"                   RETURN_IMM        => return_immediate();
            ReturnVoid             "return"                   END               => return_void();
            Throw                  "throw"                    THROW             => slowly(slow::throw);
            Invalid                "invalid"                  INVALID           => slowly(slow::invalid);
            Lock                   "lock"                     MONITOR           => lock();
            Unlock                 "unlock"                   MONITOR           => unlock();

            // The code of methods that the VM implements, and the instruction that outermost frames return to:
            Leaf                   "leaf"                     NOTHING           => leaf();
            Outside                "outside"                  END               => slowly(slow::call_outside);
            Redirect               "redirect"                 END               => slowly(slow::redirect);
            Exit                   "exit"                     END               => exit();
        }
    };
}

pub(crate) use for_each_op;
