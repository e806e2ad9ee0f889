# The options that log collections, and those that act when the heap is full.

prepare() {
    "$JAVA_HOME/bin/javac" -d . "$CASE/Fill.java"
}

fill() {
    "$VM" -Xmx16m -cp "$BUILT" "$@"
}

# The line for System.gc(), without its figures.
explicit() {
    grep 'Pause Full (System.gc()) .*ms' | sed -E 's/[0-9]+/0/g; s/ +\]/]/g'
}

run() {
    fill -verbose:gc Fill | explicit
    fill '-Xlog:gc*::tags,utctime,pid' Fill | explicit
    fill -Xlog:gc:stderr:none Fill 2>&1 >/dev/null | explicit
    fill -Xlog:gc:file=gc.log Fill
    fill -Xlog:gc:gc.log:uptimemillis Fill
    cat gc.log gc.log.0 | explicit
    fill -Xlog:gc -XX:+DisableExplicitGC Fill | explicit | wc -l
    fill -Xlog:gc:missing/gc.log Fill >/dev/null 2>&1 || echo "status $?"

    fill -XX:+ExitOnOutOfMemoryError Fill forever || echo "status $?"
    fill -XX:+HeapDumpOnOutOfMemoryError -XX:HeapDumpPath=full.hprof Fill forever | sed -E 's/[0-9]+/0/g'
    head -c 18 full.hprof
    stat -c ' %a' full.hprof
}
