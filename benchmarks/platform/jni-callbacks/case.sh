# Calls to C functions that read a field and an array, and call a Java method.
prepare() {
    "$JAVA_HOME/bin/javac" -d . "$CASE/../jni-calls/Calls.java"
    cc -O2 -shared -fPIC -I"$JAVA_HOME/include" -I"$JAVA_HOME/include/linux" -o libcalls.so "$CASE/../jni-calls/calls.c"
}

run() {
    "$VM" -cp "$BUILT" Calls "$BUILT/libcalls.so" busy
}
