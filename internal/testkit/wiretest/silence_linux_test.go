package wiretest

import (
	"fmt"
	"io"
	"net"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/pgmoat/pgmoat/internal/testkit/pgtest/pgtesting"
)

const quickTimeout = "upstream_timeout: 5s"

// silence makes a socket drop every packet, as a machine that has lost power does.
func silence(t *testing.T, conn *net.TCPConn) {
	t.Helper()
	const aboveAnyPacket = 255 // they start at 64. A packet filter would need root.
	want(t, "keepalives off", conn.SetKeepAlive(false), nil)
	want(t, "control", must(conn.SyscallConn()).Control(func(fd uintptr) {
		want(t, "least TTL", unix.SetsockoptInt(int(fd), unix.IPPROTO_IP, unix.IP_MINTTL, aboveAnyPacket), nil)
	}), nil)
}

func TestASilentServerIsNoticed(t *testing.T) {
	t.Parallel()
	server := pgtesting.Shared(t)
	relay, links := startRelay(t, "127.0.0.1:0", server.Addr)
	s := newStackOn(t, server, relay, quickTimeout)
	<-links // the check at start
	waiting, sending, bystander := s.raw().send(query("SELECT pg_sleep(600)")), s.raw(), s.connect()
	s.awaitRunning("pg_sleep", 1)
	silence(t, <-links)
	silence(t, <-links)
	sending.send(query("SELECT 1")).expect("FATAL:08006 closed")
	waiting.expect("FATAL:08006 closed")
	wantText(t, s.AwaitEvent("event.action", "connection-failed").Get("event.reason"), "timed out")
	mustExec(t, bystander, "SELECT 1")
	s.direct("SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE datname = current_database() AND pid <> pg_backend_pid()")
}

func TestAServerThatIsNotReadingIsNotTakenForSilent(t *testing.T) {
	t.Parallel()
	s := newStack(t, quickTimeout)
	mustExec(t, s.connect(), `CREATE TABLE lines (line text);
		CREATE FUNCTION stall() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN PERFORM pg_advisory_xact_lock(1); RETURN NULL; END';
		CREATE TRIGGER stall BEFORE INSERT ON lines FOR EACH ROW EXECUTE FUNCTION stall()`)
	holder := pgtesting.Connect(t, s.directURL())
	mustExec(t, holder, "SELECT pg_advisory_lock(1)")
	copied, conn := make(chan error), s.connect()
	go func() {
		_, err := conn.PgConn().CopyFrom(t.Context(), io.LimitReader(&endlessRows{}, 30_000_000), "COPY lines FROM STDIN")
		copied <- err
	}()
	s.awaitRunning("COPY", 1)
	time.Sleep(8 * time.Second) // with every buffer full, well past the timeout
	mustExec(t, holder, "SELECT pg_advisory_unlock(1)")
	want(t, "the COPY's error", fmt.Sprint(<-copied), "<nil>")
}
