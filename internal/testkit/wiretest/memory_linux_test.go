package wiretest

import (
	"flag"
	"fmt"
	"io"
	"os"
	"regexp"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/pgmoat/pgmoat/internal/testkit/pgtest"
	"github.com/pgmoat/pgmoat/internal/testkit/pgtest/pgtesting"
)

var fullSize = flag.Bool("full", false, "run the memory tests at the sizes that the manual gives")

// scaled returns the manual's size, or a quarter of it for a quick run.
func scaled(size int) int {
	if *fullSize {
		return size
	}
	return size / 4
}

// program is the real binary, whose memory is its own.
type program struct {
	*pgtest.Front
	t *testing.T
}

func startProgram(t *testing.T, upstream, policy string) program {
	t.Helper()
	front := must(pgtest.StartFirewall(t.Context(), upstream, pgtest.FirewallOptions{
		Program: pgtesting.BuildFirewall(t), Files: map[string]string{"policy.yaml": "version: 1\n" + policy},
	}))
	t.Cleanup(func() { _ = front.Stop() })
	return program{front, t}
}

// kilobytes reads VmRSS, or its peak, VmHWM.
func (p program) kilobytes(field string) int {
	status := must(os.ReadFile(fmt.Sprintf("/proc/%d/status", p.PID())))
	return must(strconv.Atoi(string(regexp.MustCompile(field + `:\s*(\d+)`).FindSubmatch(status)[1])))
}

func (p program) wantPeakBelow200MB() {
	p.t.Helper()
	peak := p.kilobytes("VmHWM")
	if p.t.Logf("peak %d MB", peak/1000); peak > 200_000 {
		p.t.Error("that is too much")
	}
}

func TestIdleConnectionsAreCheap(t *testing.T) {
	server, count := pgtesting.Shared(t), scaled(5000)
	var files syscall.Rlimit
	if syscall.Getrlimit(syscall.RLIMIT_NOFILE, &files) == nil && files.Cur < uint64(3*count) {
		t.Fatalf("this test needs %d open files, and may have %d: raise the hard limit (ulimit -Hn)", 3*count, files.Cur)
	}
	// PgBouncer spares the server a process for each.
	pool := pgtesting.PgBouncer(t, server, pgtest.BouncerOptions{Settings: map[string]string{
		"pool_mode": "transaction", "max_client_conn": "6000", "auth_type": "trust",
	}})
	for sslmode, policy := range map[string]string{"disable": "", "require": newCertificate(t).policy()} {
		t.Run("sslmode="+sslmode, func(t *testing.T) {
			p := startProgram(t, pool.Addr, policy)
			url := strings.Replace(server.URL(p.Addr, "postgres"), "sslmode=disable", "sslmode="+sslmode, 1)
			connect := func(n int) {
				for range n {
					dialRaw(t, url).send(run("SELECT 1"), syncUp).expect("ParseComplete BindComplete [1] SELECT_1 ready:I")
				}
			}
			if !*fullSize {
				connect(300) // fills the heap's first megabytes, which so few could not spread
			}
			before := p.kilobytes("VmRSS")
			connect(count)
			each := float64(p.kilobytes("VmRSS")-before) / float64(count)
			if t.Logf("%d connections, %.1f kB each", count, each); each > 40 {
				t.Error("that is too much")
			}
		})
	}
}

type endlessRows struct{ sent int }

func (r *endlessRows) Read(p []byte) (int, error) {
	for i := range p {
		if p[i], r.sent = 'x', r.sent+1; r.sent%1000 == 0 {
			p[i] = '\n'
		}
	}
	return len(p), nil
}

func TestCopyStreamsInBothDirections(t *testing.T) {
	t.Parallel()
	server, rows := pgtesting.Shared(t), scaled(1_000_000)
	database := pgtesting.Database(t, server, "CREATE TABLE sink (line text)")
	p := startProgram(t, server.Addr, "")
	conn := must(pgconn.Connect(t.Context(), server.URL(p.Addr, database)))
	defer conn.Close(t.Context())
	must(conn.CopyFrom(t.Context(), io.LimitReader(&endlessRows{}, int64(rows)*1000), "COPY sink FROM STDIN WHERE line IS NULL"))
	tag := must(conn.CopyTo(t.Context(), io.Discard, fmt.Sprintf("COPY (SELECT repeat('x', 999) FROM generate_series(1, %d)) TO STDOUT", rows)))
	want(t, "rows", tag.RowsAffected(), int64(rows))
	p.wantPeakBelow200MB()
}

func TestDistinctShapesFillOnlyTheCaches(t *testing.T) {
	t.Parallel()
	server := pgtesting.Shared(t)
	p := startProgram(t, server.Addr, "")
	c := dialRaw(t, server.URL(p.Addr, "postgres"))
	const atOnce = 500
	for batch := range scaled(1_000_000) / atOnce {
		var queries []message
		for i := range atOnce {
			// Letters, because digits in a name may be masked.
			name := strings.Map(func(digit rune) rune { return digit - '0' + 'g' }, strconv.Itoa(batch*atOnce+i))
			queries = append(queries, query("SELECT 1 AS a_column_with_a_name_of_usual_length, 2 AS "+name+"_"))
		}
		c.send(queries).expect(strings.Repeat("RowDescription [1,2] SELECT_1 ready:I ", atOnce))
	}
	p.wantPeakBelow200MB()
}

func TestAHugeScriptIsReadInLittleMemory(t *testing.T) {
	t.Parallel()
	server, size := pgtesting.Shared(t), scaled(60<<20)
	p := startProgram(t, server.Addr, "")
	const one = "UPDATE t SET a = a + 1 WHERE id = 7;\n"
	// The attack at its end spares the server the work.
	dialRaw(t, server.URL(p.Addr, "postgres")).send(query(strings.Repeat(one, size/len(one)) + attack)).expect("ERROR:42501 ready:I")
	peak := p.kilobytes("VmHWM") << 10
	if t.Logf("peak %d MB", peak>>20); peak > 60<<20+7*size {
		t.Error("that is too much")
	}
}
