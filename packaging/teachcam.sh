#!/bin/sh
# The teachcam command on Linux and macOS. It lies beside its Python, which no other Python's settings may reach.
unset PYTHONHOME PYTHONPATH
export PYTHONNOUSERSITE=1
module=app
if [ $# = 0 ] && [ ! -t 2 ]; then
    module=app.start # from a menu or a double click, with no terminal to tell a failure in
fi
exec "$(dirname "$(readlink -f "$0")")/python" -P -m $module "$@"
