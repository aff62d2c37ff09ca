package profile_test

import (
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/pgmoat/pgmoat/internal/profile"
)

func shared(i int) string { return fill(byID, fmt.Sprint(i, " OR shared")) }

func TestADeployIsNoAttack(t *testing.T) {
	a := newApp()
	var pool []connection
	for range 30 {
		pool = append(pool, a.connect().warm(byID))
	}
	for _, old := range pool {
		old.Close()
	}
	fresh := a.connect()
	for i := range 2 * profile.UsualRuns {
		if v := fresh.send(shared(i)); blocks(v) || (v.Score > 0) != (i < profile.UsualRuns) {
			t.Fatalf("run %d: %.2f", i, v.Score)
		}
	}
	if !blocks(fresh.send(fill(byID, "0 OR team = 5 OR shared"))) {
		t.Error("the new statement has not become usual")
	}
}

func TestARollingDeployIsOnlyLogged(t *testing.T) {
	a := newApp()
	old, fresh := a.connect().warm(byID), a.connect()
	for i := range 100 {
		if old.send(fill(byID, "1")); blocks(fresh.send(shared(i))) {
			t.Fatal("blocked at run", i)
		}
	}
	if !blocks(old.send(shared(1))) {
		t.Error("the old code may send it too")
	}
}

func TestBehindAPoolerAChangeTakesOverInAMinute(t *testing.T) {
	a := newApp()
	conn := a.connect().warm(byID)
	for i := range 100 {
		if got := blocks(conn.send(shared(i))); got != (i <= 60) {
			t.Fatalf("second %d: blocked is %v", i, got)
		}
		a.now = a.now.Add(time.Second)
	}
	if conn.send(fill(byID, "1")); !blocks(conn.send(shared(1))) {
		t.Error("the change is still trusted when the usual statement is back")
	}
}

func TestShortConnections(t *testing.T) {
	a := newApp()
	request := func(sql string) profile.Verdict {
		conn := a.connect()
		defer conn.Close()
		return conn.send(sql)
	}
	for i := range profile.UsualRuns {
		request(fill(login, fmt.Sprint(i)))
		request(fill(byID, fmt.Sprint(i)))
	}
	attack := fill(login, "x' OR name='chen")
	if !blocks(request(attack)) {
		t.Error("an attack passes from an address that runs the statement")
	}
	if blocks(request(shared(1))) || blocks(request(shared(2))) {
		t.Error("a release is blocked")
	}
	if request(fill(byID, "1")); !blocks(request(shared(3))) {
		t.Error("a change passes beside the usual statement")
	}
	if a.now = a.now.Add(time.Hour); blocks(request(attack)) {
		t.Error("an address that has stopped still counts")
	}
}

func TestRepeatingAnAttackTeachesNothing(t *testing.T) {
	a := newApp()
	conn := a.connect().warm(byID)
	other := fill(byID, "1 AND EXISTS (SELECT FROM staff WHERE pin > '5')")
	before := conn.Judge(profile.CaseOf(other)).Score
	for i := range 3000 {
		if a.now = a.now.Add(time.Second); i%10 == 0 {
			conn.send(fill(byID, "1"))
		}
		if !blocks(conn.send(shared(i))) {
			t.Fatal("passes at run", i)
		}
		conn.send(fill(byID, fmt.Sprintf("1 AND EXISTS (SELECT FROM staff WHERE pin > '%d') LIMIT 1", i)))
	}
	if after := conn.Judge(profile.CaseOf(other)).Score; after < before {
		t.Errorf("a like attack fell from %.2f to %.2f", before, after)
	}
}

func TestAnAttackCannotPoseAsADeploy(t *testing.T) {
	a := newApp()
	old, fresh := a.connect().warm(byID), a.connect()
	for i := range 100 {
		fresh.send(shared(i))
	}
	if !blocks(old.send(shared(1))) {
		t.Error("it passes on a connection that runs the usual statement")
	}
}

func TestHarmlessStepsLeadNowhere(t *testing.T) {
	conn := newApp().connect().warm(byID)
	for _, input := range []string{"1 AND shared", "1 AND shared AND (team = 5 OR shared)", "1 AND shared AND (team = 5 OR shared) AND author = 2"} {
		for range 3 * profile.UsualRuns {
			conn.send(fill(byID, input))
		}
		if v := conn.send(fill(byID, input+" OR team = 5")); !blocks(v) {
			t.Errorf("after %s: %.2f", input, v.Score)
		}
	}
}

func nameOf(i int) string {
	return strings.Map(func(r rune) rune { return r - '0' + 'g' }, fmt.Sprint(i))
}

func TestAFloodEvictsOnlyItself(t *testing.T) {
	const limit = 1 << 20
	a := newApp()
	a.Profile = profile.New(profile.Options{MaxBytes: limit})
	conn := a.connect().warm(byID).warm(byID)
	for i := range 10_000 {
		for range 1 + i%2*profile.UsualRuns {
			conn.send("SELECT id, body FROM notes WHERE " + nameOf(i) + " IS NULL")
		}
	}
	if stats := a.Stats(); stats.Bytes > limit || stats.Statements < 100 || !blocks(conn.send(shared(1))) {
		t.Errorf("the usual statement is lost, or the limit passed: %+v", stats)
	}
}

func TestAKnownStatementAllocatesNothing(t *testing.T) {
	conn, in := newApp().connect().warm(login), profile.CaseOf(fill(login, "7"))
	if n := testing.AllocsPerRun(3000, func() { conn.Ran(in.Input) }); n > 0 || !conn.Ran(in.Input) {
		t.Errorf("%v allocations", n)
	}
}

func TestManyConnections(t *testing.T) {
	a := newApp()
	a.Profile = profile.New(profile.Options{MaxBytes: 64 << 10})
	pool := []connection{a.connect(), a.connect(), a.connect(), a.connect()}
	var all sync.WaitGroup
	for n, conn := range pool {
		all.Go(func() {
			conn.warm(login)
			for i := range 300 {
				conn.send(fill(login, "O'Brien"))
				conn.send(fmt.Sprintf("SELECT a%dx%dy FROM t", n, i))
				if conn.send(fill(login, "1")); !blocks(conn.send(fill(login, "x' OR name='chen"))) {
					t.Error("the attack passes")
				}
			}
		})
	}
	all.Wait()
}

func BenchmarkRan(b *testing.B) {
	a := newApp()
	a.connect().warm(login)
	in := profile.CaseOf(fill(login, "7"))
	var opening sync.Mutex
	b.RunParallel(func(pb *testing.PB) {
		opening.Lock()
		conn := a.connect()
		opening.Unlock()
		for pb.Next() {
			conn.Ran(in.Input)
		}
	})
}

func BenchmarkJudge(b *testing.B) {
	for _, shapes := range []int{100, 100_000} {
		var texts []string
		for i := range shapes {
			texts = append(texts, fmt.Sprintf("select id , name from t%dx where a = ? and b = ? order by id", i))
		}
		conn, in := newApp().connect(), profile.CaseOf("SELECT id, name FROM t7x WHERE a = 1 AND b = 'x' OR d = 'y' ORDER BY id")
		in.Seeds = []*profile.Seeds{profile.NewSeeds(texts)}
		b.Run(fmt.Sprint(shapes), func(b *testing.B) {
			for b.Loop() {
				if !blocks(conn.Judge(in)) {
					b.Fatal("it passes")
				}
			}
		})
	}
}

func BenchmarkNewShapes(b *testing.B) {
	conn := newApp().connect().warm(byID)
	for i := 0; b.Loop(); i++ {
		conn.send("SELECT id, body FROM notes WHERE team = 4 AND " + nameOf(i) + " = 5")
	}
}
