# Under a limit on its address space, a process cannot start more threads, and can again once some have ended.

prepare() {
    "$JAVA_HOME/bin/javac" -d . "$CASE/Threads.java"
}

run() {
    ulimit -v 6000000
    "$VM" -Xmx32m -Xlog:disable -cp "$BUILT" Threads
}
