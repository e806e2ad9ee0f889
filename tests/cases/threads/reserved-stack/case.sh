# A stack overflow never strikes in the middle of a @ReservedStackAccess method, as the library's locks require.
prepare() {
    "$JAVA_HOME/bin/javac" --add-exports java.base/jdk.internal.vm.annotation=ALL-UNNAMED -d . "$CASE/Reserved.java"
}

run() {
    "$VM" -Xbootclasspath/a:"$BUILT" Reserved | grep '^whole'
}
