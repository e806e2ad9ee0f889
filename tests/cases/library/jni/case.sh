# A JNI library of our own: every family of functions, callbacks, attached threads and recursion through C.
prepare() {
    "$JAVA_HOME/bin/javac" -d . "$CASE/Jni.java"
    cc -shared -fPIC -O1 -pthread -I"$JAVA_HOME/include" -I"$JAVA_HOME/include/linux" -o libprobe.so "$CASE/probe.c"
}

run() {
    "$VM" --enable-native-access=ALL-UNNAMED -Djava.library.path="$BUILT" -cp "$BUILT" Jni
    # Compiled callers have a way into C of their own.
    "$VM" --enable-native-access=ALL-UNNAMED -Djava.library.path="$BUILT" -cp "$BUILT" -Xcomp Jni
}
