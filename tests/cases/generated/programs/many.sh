#!/bin/bash
# Compares generated programs on java, on rjvm's interpreter and on its compiler.
# Usage: many.sh RJVM FIRST_SEED COUNT
set -eu
here=$(dirname "$(realpath "$0")") vm=$(realpath "$1") end=$(($2 + $3)) batch=500
cd "$(mktemp -d)"
javac -d generator "$here/Generator.java"
for ((first = $2; first < end; first += batch)); do
    count=$((end - first < batch ? end - first : batch))
    rm -rf sources classes
    java -cp generator Generator $first $count sources
    javac -J-XX:TieredStopAtLevel=1 -nowarn -d classes "$here/Base.java" sources/*.java
    java -Xint -cp classes Base $first $count >expected
    for flags in -Xint '-Xbatch -XX:CompileThreshold=40'; do
        "$vm" $flags -cp classes Base $first $count | diff expected - ||
            { echo "rjvm $flags differs; the sources are in $PWD/sources"; exit 1; }
    done
    echo "seeds $first to $((first + count - 1)) agree"
done
rm -r "$PWD"
