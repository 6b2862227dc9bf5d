#!/usr/bin/env bash
# Photographs the demo for the README, in a real terminal on a virtual display.
# On Debian it needs: xvfb xauth xterm x11-apps netpbm tmux fonts-dejavu-core
set -euo pipefail

if [[ ${1-} != --on-display ]]; then
	exec xvfb-run -a -s '-screen 0 1600x1000x24 -dpi 96' "$0" --on-display "$(realpath "${1:?usage: capture.sh TOKBEAT}")"
fi
program=$2 pictures=$(dirname "$(realpath "$0")") scratch=$(mktemp -d)
export LC_ALL=C.UTF-8 COLORTERM=truecolor XDG_CONFIG_HOME=$scratch TZ=UTC
unset NO_COLOR TMUX

session() { tmux -S "$scratch/socket" -f /dev/null "$@"; }
trap 'session kill-server; rm -r "$scratch"' EXIT

# picture NAME KEY...: press the keys, and save what the terminal then shows.
picture() {
	local name=$1
	shift
	for key; do
		session send-keys "$key"
		sleep 0.4
	done
	session refresh-client # xterm leaves specks where it redraws single cells
	sleep 0.2
	xwd -silent -nobdrs -name tokbeat | xwdtopnm -quiet | pamdepth -quiet 255 | pnmtopng -quiet -compression 9 >"$pictures/$name.png"
}

session new-session -d -x 132 -y 42 "$program demo --theme dark"
session set -g status off \; set -as terminal-features ',xterm*:RGB'
xterm -T tokbeat -geometry 132x42 -b 0 -fa 'DejaVu Sans Mono' -fs 12 -e tmux -S "$scratch/socket" attach &

# The demo is seeded: by now each pane has a few strips, and the stalling provider's second request has a stall.
sleep 28
picture overview
picture compare 3
picture focus 1 Right 2 Up Up Up Up Up Up Up Up Down ,
picture reader 5
