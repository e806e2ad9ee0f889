# Jars with a script in front or over 65,535 entries, Windows line ends, damaged jars, and the POSIX locale.

prepare() {
    "$JAVA_HOME/bin/javac" -d . "$CASE/Main.java"
    "$JAVA_HOME/bin/java" Main pack large.jar
    "$JAVA_HOME/bin/jar" -c -f small.jar -e Main Main.class
    { printf '#!/bin/sh\nexec java -jar "$0" "$@"\n'; cat small.jar; } >script.jar
    head -c 200 small.jar >cut.jar
}

launch() {
    echo "java $*"
    "$VM" "$@"
    echo "status $?"
}

run() {
    cp "$BUILT"/{*.jar,Main.class} .
    launch -jar large.jar a
    launch -jar script.jar a
    launch -cp script.jar Main a
    launch -jar cut.jar
    printf -- '-Dword=é\r\n-jar\r\n"small.jar"\r\n' >windows
    launch @windows
    cp small.jar 'é à.jar'
    launch -jar 'é à.jar' é
    LC_ALL=C launch Main é
    launch -Dword=$'\xe9' Main $'\xe9'
    launch -mx64m -ms8m -ss1m -verifyremote -noclassgc Main
    launch --full-version
    launch --enable-preview --dry-run Main
    launch -Xlog:'gc*:file=gc.log:time,tags:filecount=10,filesize=100M' -XX:+UseG1GC -XX:TieredStopAtLevel=1 Main
}
