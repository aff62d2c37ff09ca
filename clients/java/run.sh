#!/bin/sh
# Runs a class that `make` compiled into build/java, on Debian's jars.
set -eu

exec java -XX:TieredStopAtLevel=1 -cp "build/java:java:$(cat java/classpath)" "$@"
