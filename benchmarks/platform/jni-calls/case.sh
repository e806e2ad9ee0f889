# Calls to a C function that only adds.
prepare() {
    "$JAVA_HOME/bin/javac" -d . "$CASE/Calls.java"
    cc -O2 -shared -fPIC -I"$JAVA_HOME/include" -I"$JAVA_HOME/include/linux" -o libcalls.so "$CASE/calls.c"
}

run() {
    "$VM" -cp "$BUILT" Calls "$BUILT/libcalls.so" plain
}
