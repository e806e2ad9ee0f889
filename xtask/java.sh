#!/bin/sh
# What a case's script starts as "$VM": the VM under test, with the flags of the mode.
set -f
exec "$VM_PROGRAM" $VM_FLAGS "$@"
