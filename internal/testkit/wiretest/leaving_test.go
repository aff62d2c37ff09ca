package wiretest

import (
	"net"
	"testing"

	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/pgmoat/pgmoat/internal/testkit/daemontest"
)

func (c *rawClient) closeWrite() {
	tcp, _ := c.conn.(*net.TCPConn)
	_ = tcp.CloseWrite()
}

func TestAClientThatSendsNoMoreLosesNoWork(t *testing.T) {
	t.Parallel()
	const timed = "rules: [{name: r, when: {statement: [insert]}, timeout: 1m}]"
	work := []message{query("INSERT INTO notes SELECT 1 FROM pg_sleep(3.5)"), query("INSERT INTO notes VALUES (2)")}
	for name, c := range map[string]struct {
		policy          string
		goodbye, closes bool
	}{
		"half-closed":                 {"", false, false},
		"half-closed, timed":          {timed, false, false},
		"goodbye, half-closed, timed": {timed, true, false},
		"goodbye, closed, timed":      {timed, true, true},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := newStack(t, c.policy)
			client := s.raw().send(work)
			if c.goodbye {
				client.send(&pgproto3.Terminate{})
			}
			if c.closes {
				client.conn.Close()
			} else {
				client.closeWrite()
				want(t, "replies", client.finish()+" "+client.finish()+" "+client.finish(), "INSERT_0_1 ready:I INSERT_0_1 ready:I closed")
			}
			daemontest.Eventually(t, "both rows are there", func() bool { return s.direct("SELECT sum(n) FROM notes") == "3" })
		})
	}
}
