//! HotSpot's tuning flags. Scripts pass them, they change no result, and rjvm accepts them without effect.

/// Names that follow `-XX:+`, `-XX:-` or `-XX:`, separated by white space.
const NAMES: &str = "
    UseSerialGC UseParallelGC UseG1GC UseZGC UseShenandoahGC ZGenerational ZUncommit ZUncommitDelay ZCollectionInterval
    ZAllocationSpikeTolerance ShenandoahGCHeuristics ShenandoahGCMode ConcGCThreads UseDynamicNumberOfGCThreads
    MaxGCPauseMillis GCPauseIntervalMillis GCTimeRatio GCTimeLimit GCHeapFreeLimit UseGCOverheadLimit
    InitiatingHeapOccupancyPercent ExplicitGCInvokesConcurrent ParallelRefProcEnabled ScavengeBeforeFullGC
    G1HeapRegionSize G1ReservePercent G1NewSizePercent G1MaxNewSizePercent G1HeapWastePercent G1MixedGCCountTarget
    G1MixedGCLiveThresholdPercent G1RSetUpdatingPauseTimePercent G1PeriodicGCInterval G1PeriodicGCSystemLoadThreshold
    G1PeriodicGCInvokesConcurrent G1ConcRefinementThreads G1UseAdaptiveIHOP G1OldCSetRegionThresholdPercent
    G1NumCollectionsKeepPinned GCLockerRetryAllocationCount UseStringDeduplication StringDeduplicationAgeThreshold
    NewRatio NewSize OldSize SurvivorRatio TargetSurvivorRatio InitialSurvivorRatio MaxTenuringThreshold
    InitialTenuringThreshold PretenureSizeThreshold UseAdaptiveSizePolicy AdaptiveSizePolicyWeight AggressiveHeap
    MinHeapFreeRatio MaxHeapFreeRatio ShrinkHeapInSteps MinHeapSize SoftMaxHeapSize SoftRefLRUPolicyMSPerMB
    InitialRAMPercentage MinRAMPercentage MaxRAM UseContainerSupport AlwaysPreTouch UseTLAB TLABSize ResizeTLAB
    ResizePLAB UseLargePages UseTransparentHugePages LargePageSizeInBytes UseNUMA UseNUMAInterleaving UseCondCardMark
    UseCompressedOops UseCompressedClassPointers UseCompactObjectHeaders CompactStrings CompressedClassSpaceSize
    MetaspaceSize MinMetaspaceFreeRatio MaxMetaspaceFreeRatio ClassUnloading ClassUnloadingWithConcurrentMark
    StringTableSize SymbolTableSize RestrictContended ContendedPaddingWidth AlwaysActAsServerClassMachine
    NeverActAsServerClassMachine TrimNativeHeapInterval

    TieredCompilation TieredStopAtLevel CICompilerCount UseDynamicNumberOfCompilerThreads BackgroundCompilation
    CompileThresholdScaling CompileCommand CompileCommandFile CompilerDirectivesFile CompilationMode
    Tier3InvocationThreshold Tier3CompileThreshold Tier4InvocationThreshold Tier4CompileThreshold
    ReservedCodeCacheSize InitialCodeCacheSize SegmentedCodeCache UseCodeCacheFlushing NonNMethodCodeHeapSize
    ProfiledCodeHeapSize NonProfiledCodeHeapSize MaxInlineLevel MaxInlineSize FreqInlineSize InlineSmallCode Inline
    DoEscapeAnalysis EliminateAllocations EliminateLocks OptimizeStringConcat UseSuperWord UseAVX UseSSE UseFMA
    UseAES UseAESIntrinsics UseSHA AutoBoxCacheMax DontCompileHugeMethods OmitStackTraceInFastThrow TypeProfileWidth
    TypeProfileLevel LoopUnrollLimit UseCountedLoopSafepoints LoopStripMiningIter UseOnStackReplacement
    PerMethodRecompilationCutoff PerBytecodeRecompilationCutoff PreserveFramePointer DebugNonSafepoints
    GuaranteedSafepointInterval UseBiasedLocking BiasedLockingStartupDelay UseThreadPriorities ThreadPriorityPolicy
    VMThreadStackSize CompilerThreadStackSize StackShadowPages MaxFDLimit

    SharedArchiveFile AutoCreateSharedArchive ArchiveClassesAtExit SharedClassListFile VerifySharedSpaces
    UseSharedSpaces AOTCache AOTMode AOTClassLinking

    UnlockDiagnosticVMOptions UnlockExperimentalVMOptions UsePerfData PerfDisableSharedMem DisableAttachMechanism
    EnableDynamicAgentLoading NativeMemoryTracking ErrorFile ErrorFileToStderr CreateCoredumpOnCrash PrintWarnings
    DisplayVMOutputToStderr PrintCommandLineFlags PrintVMOptions PrintClassHistogram
    PrintConcurrentLocks FlightRecorder FlightRecorderOptions BytecodeVerificationLocal
    CrashOnOutOfMemoryError OnOutOfMemoryError OnError
";

pub fn names() -> impl Iterator<Item = &'static str> {
    NAMES.split_ascii_whitespace()
}
