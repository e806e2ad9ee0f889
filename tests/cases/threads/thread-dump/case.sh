# SIGQUIT prints each thread's state, frames and monitors, and the program goes on.
prepare() {
    "$JAVA_HOME/bin/javac" -d . "$CASE/Stuck.java"
}

run() {
    "$VM" -cp "$BUILT" Stuck > out
    grep -A3 '^"worker"' out | sed -e 's/ #.*//' -e 's/:[0-9]*)/)/' -e 's/0x[0-9a-f]*/ID/'
    grep -A1 'at Stuck.main' out | sed -e 's/:[0-9]*)/)/' -e 's/0x[0-9a-f]*/ID/'
    tail -n 100 out | grep entered
}
