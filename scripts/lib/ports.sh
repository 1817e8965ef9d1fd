# shellcheck shell=bash

# free_ports COUNT prints ports on loopback. A server leaves its ports unbound while it starts or restarts, so they
# must be safe from others then: they lie below the range of outgoing connections, and all callers draw them in turn
# from one counter.
free_ports() {
  local cache=${XDG_CACHE_HOME:-$HOME/.cache}/tidemark
  mkdir -p "$cache"
  flock "$cache/last-port" python3 - "$1" "$cache/last-port" <<'END'
import contextlib, pathlib, random, socket, sys
count, counter = int(sys.argv[1]), pathlib.Path(sys.argv[2])
low, high = 20000, 32000
last = int(counter.read_text() or random.randrange(low, high))
ports = []
for port in (*range(last + 1, high), *range(low, last + 1)):
    with contextlib.suppress(OSError), socket.socket() as probe:
        probe.bind(("127.0.0.1", port))
        ports.append(port)
    if len(ports) == count:
        break
counter.write_text(str(ports[-1]))
print(*ports)
END
}
