# A jar that is cut off, empty or no zip file is called corrupt. One with the longest comment runs.

prepare() {
    echo 'public class Main { public static void main(String[] args) { System.out.println("ran"); } }' >Main.java
    "$JAVA_HOME/bin/javac" Main.java
    "$JAVA_HOME/bin/jar" -c -f whole.jar -e Main Main.class
    head -c -30 whole.jar >cut.jar
    : >empty.jar
    echo '<html>Not Found</html>' >page.jar
    { head -c -2 whole.jar; printf '\xff\xff%65535s' ''; } >comment.jar
}

run() {
    cp "$BUILT"/*.jar .
    for jar in whole cut empty page comment; do
        "$VM" -jar $jar.jar >output 2>&1
        echo "status $?: $(head -n 1 output)"
    done
}
