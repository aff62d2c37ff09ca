package wiretest

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/pgmoat/pgmoat/internal/testkit/daemontest"
)

// header claims a length.
func header(kind byte, length int) []byte {
	return binary.BigEndian.AppendUint32([]byte{kind}, uint32(length))
}

func frame(kind byte, body string) []byte { return append(header(kind, 4+len(body)), body...) }

func startupPacket(body string) []byte {
	return append(binary.BigEndian.AppendUint32(nil, uint32(8+len(body))), "\x00\x03\x00\x00"+body...)
}

func padded(size int) string { return "SELECT 1" + strings.Repeat(" ", size-len("SELECT 1")) }

func TestAnOversizeStatementIsRefusedAndTheConnectionLives(t *testing.T) {
	const limit = 64 << 20
	c := newStack(t, "mode: monitor").raw()
	c.send(query(padded(limit))).expect("RowDescription [1] SELECT_1 ready:I")
	c.send(query(padded(limit + 1))).expect("ERROR:54000 ready:I")
	c.send(run(padded(limit+1)), syncUp).expect("ERROR:54000 ready:I")
	c.send(query("BEGIN; "+padded(limit)), query("ROLLBACK")).expect("BEGIN ERROR:54000 ready:E ROLLBACK ready:I")
}

func TestLargeStatementsShareABudgetAndSmallOnesNeedNone(t *testing.T) {
	s := newStack(t, "admin: 127.0.0.1:0\nlimits: {statement_size: 1MB, buffered_bytes: 3MB}")
	for range 50 {
		s.raw().send(header('Q', 1<<20)) // a claim alone costs nothing
	}
	c, hog := s.raw(), s.raw()
	c.send(query(padded(1 << 20))).expect("RowDescription [1] SELECT_1 ready:I")

	hog.send(header('Q', 1<<20), bytes.Repeat([]byte{' '}, 1_000_000))
	daemontest.Eventually(t, "the hog is charged", func() bool { return s.metric("pgmoat_buffered_bytes") >= 2_000_000 })
	c.send(query(padded(1<<20)), query("SELECT 1")).expect("ERROR:53200 ready:I RowDescription [1] SELECT_1 ready:I")
	hog.conn.Close()
	daemontest.Eventually(t, "the hog is refunded", func() bool { return s.metric("pgmoat_buffered_bytes") < 1000 })
	for range 10 {
		c.send(run(padded(900_000)), syncUp, parse("", "SELECT 1"), syncUp).expect("ParseComplete BindComplete [1] SELECT_1 ready:I ParseComplete ready:I")
	}
}

func TestPreparedStatementsAreCountedUntilClosedInAnyWay(t *testing.T) {
	c := newStack(t, "limits: {prepared_statements: 2}").raw()
	c.send(parse("a", "SELECT 1"), parse("b", "SELECT 1"), parse("c", "SELECT 1"), syncUp).expect("ParseComplete ParseComplete ERROR:54000 ready:I")
	c.send(query("SELECT 1/0; DEALLOCATE a"), parse("c", "SELECT 1"), syncUp).expect("ERROR:22012 ready:I ERROR:54000 ready:I")
	c.send(query("DEALLOCATE PREPARE A"), parse("c", "SELECT 1"), syncUp).expect("DEALLOCATE ready:I ParseComplete ready:I")
	c.send(&pgproto3.Close{ObjectType: 'S', Name: "b"}, parse("d", "SELECT 1"), syncUp).expect("CloseComplete ParseComplete ready:I")
	c.send(query("DISCARD ALL"), parse("e", "SELECT 1"), parse("f", "SELECT 1"), syncUp).expect("DISCARD_ALL ready:I ParseComplete ParseComplete ready:I")
}

func TestConnectionsAreLimited(t *testing.T) {
	for _, setting := range []string{"connections", "connections_per_address"} {
		s := newStack(t, fmt.Sprintf("limits: {%s: 1}", setting))
		first := s.raw()
		_, err := pgconn.Connect(t.Context(), s.url())
		wantError(t, err, "53300", "limits."+setting+".")
		first.conn.Close()
		daemontest.Eventually(t, "the place is free", func() bool {
			conn, err := pgconn.Connect(t.Context(), s.url())
			return err == nil && conn.Close(t.Context()) == nil
		})
	}
}

func TestASlowLoginIsClosed(t *testing.T) {
	s := newStack(t, "limits: {login_timeout: 300ms}")
	dialSocket(t, s.Addr()).expect("FATAL:08006 closed")
	dialSocket(t, s.Addr()).send(startupPacket("user\x00" + s.server.User + "\x00\x00")).expect("AuthenticationSASL FATAL:08006 closed")
}

func TestAMalformedMessageHarmsOnlyItsSender(t *testing.T) {
	s := newStack(t, "")
	bystander := s.connect()
	for name, c := range map[string]struct {
		data    []byte
		replies string
	}{
		"unknown type":        {frame('z', ""), "FATAL:08P01 closed"},
		"length below four":   {header('Q', 3), "FATAL:08P01 closed"},
		"negative length":     {header('P', -1), "FATAL:08P01 closed"},
		"huge Execute":        {header('E', 20_000), "FATAL:08P01 closed"},
		"Sync with a body":    {frame('S', "x"), "FATAL:08P01 closed"},
		"password, too late":  {frame('p', "x\x00"), "FATAL:08P01 closed"},
		"after honest work":   {encode(query("SELECT 1"), frame('z', "")), "RowDescription [1] SELECT_1 ready:I FATAL:08P01 closed"},
		"unterminated Query":  {frame('Q', "SELECT 1"), "ERROR:08P01 ready:I"},
		"NUL inside a Query":  {frame('Q', "SELECT 1\x00; DROP TABLE users\x00"), "ERROR:08P01 ready:I"},
		"unterminated Parse":  {encode(frame('P', "\x00SELECT 1"), syncUp), "ERROR:08P01 ready:I"},
		"empty Bind":          {encode(frame('B', ""), syncUp), "ERROR:08P01 ready:I"},
		"negative Bind value": {encode(parse("", "SELECT $1"), frame('B', "\x00\x00\x00\x00\x00\x01\xff\xff\xff\xf0\x00\x00"), syncUp), "ParseComplete ERROR:08P01 ready:I"},
	} {
		t.Run(name, func(t *testing.T) { dialRaw(t, s.url()).send(c.data).expect(c.replies) })
	}
	for name, packet := range map[string][]byte{
		"HTTP":          []byte("GET / HTTP/1.1\r\n\r\n"),
		"repeated user": startupPacket("user\x00dba\x00user\x00app\x00\x00"),
		"long user":     startupPacket("user\x00" + strings.Repeat("u", 64) + "\x00\x00"),
		"no terminator": startupPacket("user\x00app"),
	} {
		t.Run(name, func(t *testing.T) { dialSocket(t, s.Addr()).send(packet).expect("FATAL:08P01 closed") })
	}
	mustExec(t, bystander, "SELECT 1")
}
