package wiretest

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/pgmoat/pgmoat/internal/testkit/daemontest"
	"github.com/pgmoat/pgmoat/internal/testkit/pgtest"
	"github.com/pgmoat/pgmoat/internal/testkit/pgtest/pgtesting"
)

// installation is the real program with its files, through all its generations of process.
type installation struct {
	t                      *testing.T
	server                 *pgtest.Server
	dir, addr, admin, name string
	first                  *exec.Cmd
	exited                 <-chan struct{}
}

func install(t *testing.T, policy string) *installation {
	t.Helper()
	server := pgtesting.Shared(t)
	in := &installation{
		t: t, server: server, dir: filepath.Dir(pgtesting.BuildFirewall(t)), name: pgtesting.Database(t, server, schema),
		addr: must(pgtest.FreeAddr(t.Context())), admin: must(pgtest.FreeAddr(t.Context())),
	}
	writeFile(t, in.file("policy.yaml"), "events: {output: events.jsonl}\nstate: state\n"+policy+"\n")
	return in
}

func (in *installation) file(name string) string { return filepath.Join(in.dir, name) }
func (in *installation) url() string             { return in.server.URL(in.addr, in.name) }

func (in *installation) text(name string) string {
	data, _ := os.ReadFile(in.file(name))
	return string(data)
}

// start runs the program after a line of shell, which may set limits and variables.
func (in *installation) start(prelude string) *installation {
	in.t.Helper()
	in.first = exec.Command("sh", "-c", prelude+"\n"+`exec ./pgmoat serve --policy policy.yaml --learn learned.yaml "$@"`,
		"sh", "--listen", in.addr, "--admin", in.admin, "--upstream", in.server.Addr)
	in.first.Dir, in.first.Env = in.dir, pgtest.CleanEnviron()
	process := must(pgtest.StartProcess(in.first, syscall.SIGKILL))
	in.exited = process.Exited()
	in.t.Cleanup(func() {
		_ = syscall.Kill(-process.PID(), syscall.SIGKILL) // every generation is in its group
		daemontest.Eventually(in.t, "the port is closed", func() bool { return pgtest.Listening(in.addr)(context.Background()) != nil })
	})
	want(in.t, "start", process.Await(in.t.Context(), pgtest.Listening(in.admin)), nil)
	return in
}

// await waits for the nth event with an action.
func (in *installation) await(action string, nth int) daemontest.Event {
	in.t.Helper()
	var events []daemontest.Event
	daemontest.Eventually(in.t, fmt.Sprint(nth, " events are ", action), func() bool {
		log := in.text("events.jsonl")
		events = daemontest.EventsIn(in.t, log[:strings.LastIndex(log, "\n")+1], "event.action", action)
		return len(events) >= nth
	})
	return events[nth-1]
}

// signal signals the nth generation.
func (in *installation) signal(nth int, signal syscall.Signal) {
	in.t.Helper()
	want(in.t, "signal", syscall.Kill(must(strconv.Atoi(in.await("started", nth).Get("pgmoat.pid"))), signal), nil)
}

func (in *installation) readiness() int {
	client := http.Client{Transport: &http.Transport{DisableKeepAlives: true}}
	response, err := client.Get("http://" + in.admin + "/readyz")
	want(in.t, "GET /readyz", err, nil)
	response.Body.Close()
	return response.StatusCode
}

func TestTwentyUpgradesFailNoTransaction(t *testing.T) {
	t.Parallel()
	in := install(t, "").start("")
	in.await("started", 1)
	// Each client stays until the table says so, and then ends with an error of its own.
	writeFile(t, in.file("script.sql"), `BEGIN;
		INSERT INTO notes VALUES (1);
		COMMIT;
		SELECT 1 / count(*) FROM users;
		\sleep 5 ms`)
	reports := make(chan string)
	for _, mode := range []string{"--protocol=prepared", "--connect"} {
		go func() {
			out, _ := in.server.Command(t.Context(), in.addr, in.name, "pgbench", "-n", "-c2", "-T600", mode, "-f", in.file("script.sql")).CombinedOutput()
			reports <- string(out)
		}()
	}
	direct := pgtesting.Connect(t, in.server.URL(in.server.Addr, in.name))
	for generation, rows := 1, 0; generation <= 20; generation++ {
		dialRaw(t, in.url()).send(query(attack)).expect("ERROR:42501 ready:I") // and keeps this generation alive
		goal := rows + 20
		daemontest.Eventually(t, "pgbench goes on", func() bool {
			return direct.QueryRow(t.Context(), "SELECT count(*) FROM notes").Scan(&rows) == nil && rows >= goal
		})
		in.signal(generation, syscall.SIGUSR2)
		want(t, "/readyz", in.readiness(), http.StatusOK)
		in.await("upgraded", generation)
	}
	mustExec(t, direct, "DELETE FROM users")
	for range 2 {
		report := <-reports
		want(t, "clients that lasted to the end in\n"+report, strings.Count(report, "division by zero"), 2)
		wantText(t, report, "failed transactions: 0 ")
	}
	in.await("query-blocked", 20)
}

func TestTheOldProcessServesItsClientsAndWritesNoState(t *testing.T) {
	t.Parallel()
	in := install(t, "").start("")
	old := dialRaw(t, in.url())
	old.send(query("SELECT id AS before FROM users WHERE id = 1")).expect("RowDescription [1] SELECT_1 ready:I")
	in.signal(1, syscall.SIGUSR2)
	in.await("upgraded", 1)
	in.signal(1, syscall.SIGUSR2) // a second one is ignored

	dialRaw(t, in.url()).send(query("SELECT id AS after FROM users WHERE id = 1")).expect("RowDescription [1] SELECT_1 ready:I")
	daemontest.Eventually(t, "the new process saves", func() bool { return strings.Contains(in.text("state/history.json"), "after") })
	old.send(query("SELECT id AS tardy FROM users WHERE id = 1"), query(attack)).expect("RowDescription [1] SELECT_1 ready:I ERROR:42501 ready:I")
	old.conn.Close()
	<-in.exited
	want(t, "exit status", in.first.ProcessState.ExitCode(), 0)

	blocksAnAttack(t, in.server, in.addr)
	in.signal(2, syscall.SIGTERM)
	in.await("stopped", 2)
	for _, name := range []string{"state/history.json", "state/profile.json"} {
		text := in.text(name)
		want(t, name, fmt.Sprint(strings.Contains(text, "before"), strings.Contains(text, "after"), strings.Contains(text, "tardy")), "true true false")
	}
	wantText(t, in.text("learned.yaml"), "as tardy")
	want(t, "starts", strings.Count(in.text("events.jsonl"), `"started"`), 2)
}

func TestTheOldProcessEndsAtItsDeadline(t *testing.T) {
	t.Parallel()
	in := install(t, "upgrade_timeout: 100ms").start("")
	idle, working := dialRaw(t, in.url()), dialRaw(t, in.url())
	working.send(query("BEGIN")).expect("BEGIN ready:T")
	in.signal(1, syscall.SIGUSR2)
	idle.expect("FATAL:57P01 closed")
	working.send(query("COMMIT")).expect("COMMIT ready:I FATAL:57P01 closed")
	<-in.exited
	want(t, "exit status", in.first.ProcessState.ExitCode(), 0)
}

func TestAFailedUpgradeChangesNothing(t *testing.T) {
	t.Parallel()
	in := install(t, "").start("")
	c, policy := dialRaw(t, in.url()), in.text("policy.yaml")
	writeFile(t, in.file("policy.yaml"), "rulez: []\n")
	in.signal(1, syscall.SIGUSR2)
	wantText(t, in.await("upgrade-failed", 1).Get("event.reason"), "rulez")
	writeFile(t, in.file("policy.yaml"), policy)

	want(t, "rename", os.Rename(in.file("pgmoat"), in.file("good")), nil)
	in.signal(1, syscall.SIGUSR2)
	wantText(t, in.await("upgrade-failed", 2).Get("event.reason"), "no such file")
	want(t, "install", os.Symlink(must(exec.LookPath("false")), in.file("pgmoat")), nil)
	in.signal(1, syscall.SIGUSR2)
	wantText(t, in.await("upgrade-failed", 3).Get("event.reason"), "ended before it was ready")

	blocksAnAttack(t, in.server, in.addr)
	c.send(query("SELECT id AS later FROM users WHERE id = 1")).expect("RowDescription [1] SELECT_1 ready:I")
	daemontest.Eventually(t, "state is still saved", func() bool { return strings.Contains(in.text("state/history.json"), "later") })
	want(t, "rename", os.Rename(in.file("good"), in.file("pgmoat")), nil)
	in.signal(1, syscall.SIGUSR2)
	in.await("upgraded", 1)
}

func TestAnUpgradeMovesToAnAddressThatOverlapsTheOld(t *testing.T) {
	t.Parallel()
	in := install(t, "")
	// This drops --listen, so that the policy decides.
	policy := in.text("policy.yaml")
	writeFile(t, in.file("policy.yaml"), policy+"listen: "+strings.Replace(in.addr, "127.0.0.1", "localhost", 1))
	old := dialRaw(t, in.start("shift 2").url())
	writeFile(t, in.file("policy.yaml"), policy+"listen: "+in.addr)
	for generation := 1; generation <= 2; generation++ {
		in.signal(generation, syscall.SIGUSR2)
		in.await("upgraded", generation)
		blocksAnAttack(t, in.server, in.addr)
	}
	old.send(query("SELECT 1")).expect("RowDescription [1] SELECT_1 ready:I")
	_, err := net.Listen("tcp", in.addr)
	wantText(t, fmt.Sprint(err), "address already in use")
}

func TestSystemdIsToldOfEachNewProcess(t *testing.T) {
	t.Parallel()
	in := install(t, "")
	socket := filepath.Join(in.server.SocketDir, "notify") // a short path
	systemd := must(net.ListenPacket("unixgram", socket))
	defer os.Remove(socket)
	defer systemd.Close()
	next := func() string {
		_ = systemd.SetReadDeadline(time.Now().Add(patience))
		message := make([]byte, 100)
		n, _, _ := systemd.ReadFrom(message)
		return string(message[:n])
	}
	in.start("export SYSTEMD_EXEC_PID=$$ NOTIFY_SOCKET=" + socket)
	want(t, "at the start", next(), "READY=1")
	for generation := 1; generation <= 2; generation++ {
		in.signal(generation, syscall.SIGUSR2)
		want(t, "at an upgrade", next(), "MAINPID="+in.await("started", generation+1).Get("pgmoat.pid"))
	}

	deaf := install(t, "").start("export SYSTEMD_EXEC_PID=$$")
	deaf.signal(1, syscall.SIGUSR2)
	wantText(t, deaf.await("upgrade-failed", 1).Get("event.reason"), "Type=notify")
}

func TestDrainingFailsReadinessAndGoesOnServing(t *testing.T) {
	t.Parallel()
	in := install(t, "").start("")
	c := dialRaw(t, in.url())
	in.signal(1, syscall.SIGUSR1)
	in.await("draining", 1)
	want(t, "/readyz", in.readiness(), http.StatusServiceUnavailable)
	c.send(query("SELECT 1")).expect("RowDescription [1] SELECT_1 ready:I")
	blocksAnAttack(t, in.server, in.addr)
}

// A limit on the size of files stands in for a full disk, which only root could make.
func TestItStartsOnAFullDiskAndTearsNoEvent(t *testing.T) {
	t.Parallel()
	blocksAnAttack(t, pgtesting.Shared(t), install(t, "").start("ulimit -f 0").addr)

	in := install(t, "").start("ulimit -f 16")
	c := dialRaw(t, in.url())
	for range 20 {
		c.send(query(attack)).expect("ERROR:42501 ready:I")
	}
	in.signal(1, syscall.SIGTERM)
	<-in.exited
	if log := in.text("events.jsonl"); !strings.HasSuffix(log, "\n") || len(daemontest.EventsIn(t, log)) > 20 {
		t.Errorf("the log should be full, and end with a whole line:\n%s", log)
	}
}

func TestDraftsThatAKillLeftAreRemoved(t *testing.T) {
	t.Parallel()
	in := install(t, "")
	want(t, "mkdir", os.Mkdir(in.file("state"), 0o700), nil)
	kept := map[string]bool{
		".learned.yaml123": false, "state/.history.json456": false, "state/.behaviour.json789": false,
		".learned.yaml.swp": true, ".other.yaml123": true, "state/history.json.unread": true,
	}
	for name := range kept {
		writeFile(t, in.file(name), "text")
	}
	in.start("")
	for name, stays := range kept {
		want(t, name+" stays", in.text(name) != "", stays)
	}
}
