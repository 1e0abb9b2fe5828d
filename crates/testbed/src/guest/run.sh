# shellcheck shell=dash
# Runs the test's script in /out, which goes back as a tar file on the first disk.
mkdir -m 1777 /out
cd /out || exit
: >.output
# The console is all that is left of a guest that hangs.
tail -f .output &
sh -e /script >.output 2>&1 </dev/null
status=$?
kill $!
[ $status = 0 ] || tail -n 50 .output
echo $status >.status
tar -cf /dev/vda . && sync
