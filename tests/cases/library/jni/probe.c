// The natives of Jni.java.
#include <jni.h>
#include <pthread.h>
#include <stdio.h>

#define J(function, ...) (*env)->function(env __VA_OPT__(,) __VA_ARGS__)
#define SHOW "(ZBCSIJFDLjava/lang/Object;FDFDFDFDIJLjava/lang/Object;)Ljava/lang/String;"

static JavaVM *vm;

static jint registered(JNIEnv *env, jclass class) { return 42; }

jint JNI_OnLoad(JavaVM *loading, void *reserved) {
    JNIEnv *env;
    vm = loading;
    (*vm)->GetEnv(vm, (void **)&env, JNI_VERSION_1_8);
    JNINativeMethod method = {"registered", "()I", registered};
    return J(RegisterNatives, J(FindClass, "Jni"), &method, 1) == JNI_OK ? JNI_VERSION_1_8 : JNI_ERR;
}

static void collect(JNIEnv *env) {
    jclass system = J(FindClass, "java/lang/System");
    J(CallStaticVoidMethod, system, J(GetStaticMethodID, system, "gc", "()V"));
}

static jobject through_list(JNIEnv *env, jclass class, jmethodID method, ...) {
    va_list arguments;
    va_start(arguments, method);
    jobject result = J(CallStaticObjectMethodV, class, method, arguments);
    va_end(arguments);
    return result;
}

jstring Java_Jni_echo(JNIEnv *env, jclass class, jboolean z, jbyte b, jchar c, jshort s, jint i, jlong j, jfloat f,
                      jdouble d, jobject o, jfloat f2, jdouble d2, jfloat f3, jdouble d3, jfloat f4, jdouble d4,
                      jfloat f5, jdouble d5, jint i2, jlong j2, jobject o2) {
#define ALL z, b, c, s, i, j, f, d, o, f2, d2, f3, d3, f4, d4, f5, d5, i2, j2, o2
    jmethodID show = J(GetStaticMethodID, class, "show", SHOW);
    jvalue values[] = {{.z = z},  {.b = b},  {.c = c},  {.s = s},  {.i = i},  {.j = j},  {.f = f},
                       {.d = d},  {.l = o},  {.f = f2}, {.d = d2}, {.f = f3}, {.d = d3}, {.f = f4},
                       {.d = d4}, {.f = f5}, {.d = d5}, {.i = i2}, {.j = j2}, {.l = o2}};
    jobject first = J(CallStaticObjectMethod, class, show, ALL);
    jmethodID concat = J(GetMethodID, J(GetObjectClass, first), "concat", "(Ljava/lang/String;)Ljava/lang/String;");
    jobject two = J(CallObjectMethod, first, concat, J(CallStaticObjectMethodA, class, show, values));
    return J(CallObjectMethod, two, concat, through_list(env, class, show, ALL));
}

jbyte Java_Jni_narrow__I(JNIEnv *env, jclass class, jint value) { return value; }

jchar Java_Jni_narrow__J(JNIEnv *env, jclass class, jlong value) { return value; }

jfloat Java_Jni_half(JNIEnv *env, jclass class, jfloat value) { return value / 2; }

jint Java_Jni_caf_000e9_1au_1lait___3ILjava_lang_String_2(JNIEnv *env, jclass class, jintArray values, jstring text) {
    return J(GetArrayLength, values) * J(GetStringLength, text);
}

void Java_Jni_fill(JNIEnv *env, jobject this) {
    jclass class = J(GetObjectClass, this);
    jfieldID id;
#define ADD(Type, name, descriptor, amount)      \
    id = J(GetFieldID, class, name, descriptor); \
    J(Set##Type##Field, this, id, J(Get##Type##Field, this, id) + amount)
    J(SetBooleanField, this, J(GetFieldID, class, "z", "Z"), JNI_TRUE);
    ADD(Byte, "b", "B", -3);
    ADD(Char, "c", "C", 33);
    ADD(Short, "s", "S", -300);
    ADD(Int, "i", "I", 70000);
    ADD(Long, "j", "J", 5000000000L);
    ADD(Float, "f", "F", 0.75f);
    ADD(Double, "d", "D", -0.125);
    J(SetObjectField, this, J(GetFieldID, class, "o", "Ljava/lang/Object;"), this);
    id = J(GetStaticFieldID, class, "counter", "J");
    J(SetStaticLongField, class, id, J(GetStaticLongField, class, id) + 1);
}

jstring Java_Jni_dispatch(JNIEnv *env, jclass class, jobject receiver) {
    jclass derived = J(GetObjectClass, receiver), base = J(GetSuperclass, derived), named = J(FindClass, "Jni$Named");
    jmethodID size = J(GetMethodID, base, "size", "()D");
    jobject made = J(NewObject, derived, J(GetMethodID, derived, "<init>", "()V"));
    jstring name = J(CallObjectMethod, made, J(GetMethodID, base, "name", "()Ljava/lang/String;"));
    char text[100];
    snprintf(text, sizeof text, "%.1f %.1f %d %d%d%d%d%d %x", J(CallDoubleMethod, receiver, size),
             J(CallNonvirtualDoubleMethod, receiver, base, size), J(GetStringLength, name),
             J(IsAssignableFrom, derived, named), J(IsAssignableFrom, base, derived), J(IsInstanceOf, NULL, base),
             J(GetSuperclass, named) == NULL, J(GetModule, class) != NULL, J(GetVersion));
    return J(NewStringUTF, text);
}

jstring Java_Jni_strings(JNIEnv *env, jclass class, jstring text) {
    char out[100], region[20];
    jchar units[2];
    const char *utf = J(GetStringUTFChars, text, NULL);
    const jchar *chars = J(GetStringChars, text, NULL);
    jstring copy = J(NewString, chars, J(GetStringLength, text));
    J(ReleaseStringChars, text, chars);
    J(GetStringUTFRegion, copy, 1, 3, region);
    J(GetStringRegion, copy, 3, 2, units);
    jsize length = J(GetStringUTFLength, copy);
    chars = J(GetStringCritical, copy, NULL);
    snprintf(out, sizeof out, "%s|%s|%d|%x|%x", utf, region, length, units[1], chars[1]);
    J(ReleaseStringCritical, copy, chars);
    J(ReleaseStringUTFChars, text, utf);
    return J(NewStringUTF, out);
}

jobjectArray Java_Jni_arrays(JNIEnv *env, jclass class, jintArray values, jdoubleArray doubles) {
    jint *elements = J(GetIntArrayElements, values, NULL);
    elements[0] = 10;
    J(ReleaseIntArrayElements, values, elements, JNI_COMMIT);
    elements[1] = 20;
    J(ReleaseIntArrayElements, values, elements, JNI_ABORT);
    jdouble some[2];
    J(GetDoubleArrayRegion, doubles, 1, 2, some);
    jdoubleArray made = J(NewDoubleArray, 3);
    J(SetDoubleArrayRegion, made, 0, 2, some);
    jobject all[] = {made, J(NewBooleanArray, 1), J(NewByteArray, 1), J(NewCharArray, 0), J(NewShortArray, 2),
                     J(NewIntArray, 1), J(NewLongArray, 1), J(NewFloatArray, 1)};
    jobjectArray result = J(NewObjectArray, 10, J(FindClass, "java/lang/Object"), J(NewStringUTF, "initial"));
    for (int i = 0; i < 8; i++) J(SetObjectArrayElement, result, i, all[i]);
    J(SetObjectArrayElement, result, 9, J(GetObjectArrayElement, result, 0));
    return result;
}

void Java_Jni_misuse(JNIEnv *env, jclass class, jint which) {
    jint some[4];
    jobjectArray classes = J(NewObjectArray, 1, J(GetObjectClass, class), NULL);
    switch (which) {
    case 0: J(FindClass, "no/Such"); break;
    case 1: J(GetMethodID, class, "back", "(I)I"); break;
    case 2: J(GetFieldID, class, "i", "J"); break;
    case 3: J(GetIntArrayRegion, J(NewIntArray, 4), 2, 3, some); break;
    case 4: J(GetObjectArrayElement, classes, -1); break;
    case 5: J(SetObjectArrayElement, classes, 0, classes); break;
    case 6: J(GetStringRegion, J(NewStringUTF, "ab"), 1, 2, (jchar *)some); break;
    case 7: J(AllocObject, J(FindClass, "Jni$Base")); break;
    case 8: J(NewIntArray, -1); break;
    case 9: J(MonitorExit, class); break;
    case 10: J(RegisterNatives, class, &(JNINativeMethod){"back", "(I)I", registered}, 1); break;
    case 11: J(FindClass, "java.lang.String"); break;
    case 12:
        // An exception stays pending through the calls that clean up after it.
        J(ThrowNew, J(FindClass, "java/io/IOException"), "from C");
        J(DeleteLocalRef, classes);
        J(PushLocalFrame, 1);
        J(PopLocalFrame, NULL);
    }
}

jthrowable Java_Jni_caught(JNIEnv *env, jclass class, jobject task) {
    J(CallVoidMethod, task, J(GetMethodID, J(FindClass, "java/lang/Runnable"), "run", "()V"));
    jthrowable thrown = J(ExceptionCheck) ? J(ExceptionOccurred) : NULL;
    J(ExceptionClear);
    return thrown;
}

jstring Java_Jni_references(JNIEnv *env, jclass class) {
    J(PushLocalFrame, 4);
    jobject strong = J(NewGlobalRef, J(NewStringUTF, "kept"));
    jweak alive = J(NewWeakGlobalRef, strong), dead = J(NewWeakGlobalRef, J(NewStringUTF, "dropped"));
    jobject survivor = J(PopLocalFrame, J(NewStringUTF, "survivor"));
    collect(env);
    char text[100];
    snprintf(text, sizeof text, "%d%d%d %d%d%d %d %d", J(GetObjectRefType, survivor), J(GetObjectRefType, strong),
             J(GetObjectRefType, alive), J(IsSameObject, alive, strong), J(IsSameObject, dead, NULL),
             J(NewLocalRef, dead) == NULL, J(GetStringLength, survivor), J(GetStringLength, alive));
    J(DeleteWeakGlobalRef, alive);
    J(DeleteWeakGlobalRef, dead);
    J(DeleteGlobalRef, strong);
    return J(NewStringUTF, text);
}

// Makes more local references than a thread can hold, deleting each only after the next is made.
jint Java_Jni_walk(JNIEnv *env, jclass class, jobject head) {
    jfieldID next = J(GetFieldID, J(GetObjectClass, head), "next", "LJni$Node;");
    jobject node = J(NewLocalRef, head);
    jint laps = 0;
    for (int step = 0; step < 5000000; step++) {
        jobject following = J(GetObjectField, node, next);
        if (following == NULL) following = J(NewLocalRef, head), laps++;
        J(DeleteLocalRef, node);
        node = following;
    }
    return laps;
}

jlong Java_Jni_critical(JNIEnv *env, jclass class, jbyteArray array) {
    jsize length = J(GetArrayLength, array);
    jbyte *bytes = J(GetPrimitiveArrayCritical, array, NULL);
    jlong sum = 0;
    for (jsize i = 0; i < length; i++) sum += bytes[i]++;
    J(ReleasePrimitiveArrayCritical, array, bytes, 0);
    return sum;
}

jobject Java_Jni_buffer(JNIEnv *env, jclass class, jobject direct, jobject heap) {
    if (J(GetDirectBufferAddress, heap) != NULL) return NULL;
    jlong capacity = J(GetDirectBufferCapacity, direct) + J(GetDirectBufferCapacity, heap) - 3;
    return J(NewDirectByteBuffer, (char *)J(GetDirectBufferAddress, direct) + 4, capacity);
}

jobjectArray Java_Jni_reflect(JNIEnv *env, jclass class, jobject method, jobject field) {
    jobjectArray result = J(NewObjectArray, 3, J(FindClass, "java/lang/Object"), NULL);
    J(SetObjectArrayElement, result, 0, J(ToReflectedMethod, class, J(FromReflectedMethod, method), JNI_TRUE));
    J(SetObjectArrayElement, result, 1, J(ToReflectedField, class, J(FromReflectedField, field), JNI_FALSE));
    J(SetObjectArrayElement, result, 2, J(ToReflectedMethod, class, J(GetMethodID, class, "<init>", "()V"), JNI_FALSE));
    return result;
}

struct job {
    jobject task;
    jboolean daemon;
    char *name;
};

static void *attached(void *argument) {
    struct job *job = argument;
    JNIEnv *env;
    if ((*vm)->GetEnv(vm, (void **)&env, JNI_VERSION_1_8) != JNI_EDETACHED) return NULL;
    JavaVMAttachArgs settings = {JNI_VERSION_1_8, job->name, NULL};
    (job->daemon ? (*vm)->AttachCurrentThreadAsDaemon : (*vm)->AttachCurrentThread)(vm, (void **)&env, &settings);
    // With no Java frames, classes come from the system class loader.
    if (J(FindClass, "Jni$Node") != NULL) Java_Jni_caught(env, NULL, job->task);
    (*vm)->DetachCurrentThread(vm);
    return NULL;
}

void Java_Jni_attach(JNIEnv *env, jclass class, jobject task, jboolean daemon, jstring name) {
    JavaVM *own, *listed;
    jsize count;
    J(GetJavaVM, &own);
    JNI_GetCreatedJavaVMs(&listed, 1, &count);
    if (own != vm || listed != vm || count != 1 || (*vm)->DetachCurrentThread(vm) == JNI_OK) return;
    struct job job = {J(NewGlobalRef, task), daemon, name ? (char *)J(GetStringUTFChars, name, NULL) : NULL};
    pthread_t thread;
    pthread_create(&thread, NULL, attached, &job);
    pthread_join(thread, NULL);
    J(DeleteGlobalRef, job.task);
}

jint Java_Jni_recurse(JNIEnv *env, jclass class, jint depth) {
    volatile char room[2000];
    room[0] = room[1999] = 0;
    return J(CallStaticIntMethod, class, J(GetStaticMethodID, class, "back", "(I)I"), depth) + room[0];
}

jboolean Java_Jni_locked(JNIEnv *env, jclass class, jobject other) {
    jclass thread = J(FindClass, "java/lang/Thread");
    jmethodID holds = J(GetStaticMethodID, thread, "holdsLock", "(Ljava/lang/Object;)Z");
    J(MonitorEnter, other);
    jboolean both = J(CallStaticBooleanMethod, thread, holds, class) && J(CallStaticBooleanMethod, thread, holds, other);
    J(MonitorExit, other);
    return both;
}

jclass Java_Jni_define(JNIEnv *env, jclass class, jobject loader, jbyteArray array) {
    jbyte *bytes = J(GetByteArrayElements, array, NULL);
    jclass defined = J(DefineClass, "Jni$Payload", loader, bytes, J(GetArrayLength, array));
    J(ReleaseByteArrayElements, array, bytes, JNI_ABORT);
    return defined;
}
