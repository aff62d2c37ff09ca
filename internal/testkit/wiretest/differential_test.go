package wiretest

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/pgmoat/pgmoat/internal/testkit/pgtest/pgtesting"
)

var (
	sequences = flag.Int("sequences", 600, "message sequences in the differential test")
	firstSeed = flag.Uint64("seed", 1, "seed of the differential test's first sequence")
)

// The policy makes the firewall do all that it can in a client's session:
// refuse, hold, time, ask for settings and fetch plans.
const busyPolicy = `
rules:
  - {name: injection, enabled: false}
  - {name: no-truncate, when: {statement: [truncate]}, action: block}
  - {name: queued, when: {statement: [update]}, action: throttle, concurrency: 1}
  - {name: timed, when: {statement: [delete]}, action: log, timeout: 1h}
  - {name: planned, when: {statement: [insert], min_plan_cost: 1000000000}, action: block}`

// Under this threshold no statement becomes known to be fast, so every one that can be is probed.
const probingPolicy = busyPolicy + `
  - {name: always-planned, when: {min_plan_cost: 0.001, min_plan_rows: 1000000000}, action: block, timeout: 1h}`

// These limits are never reached, but each Query is sent in pieces.
const limitingPolicy = busyPolicy + `
  - {name: limited, when: {user: ['*']}, max_rows: 1000000, max_bytes: 1GB, max_rows_changed: 1000000, timeout: 1h}`

var statements = []string{
	"SELECT 1", "SELECT n FROM notes ORDER BY n", "SELECT generate_series(1, 5)", "SELECT $1::int", "SELECT 1/0", "nonsense", "",
	"INSERT INTO notes VALUES (1)", "INSERT INTO notes VALUES ($1)", "INSERT INTO notes VALUES (2) RETURNING n", "INSERT INTO missing VALUES (1)",
	"INSERT INTO deferred VALUES (1)", "UPDATE notes SET n = n + 1", "DELETE FROM notes WHERE n > 2", "TRUNCATE notes", "TRUNCATE notes",
	"BEGIN", "BEGIN", "COMMIT", "ROLLBACK", "SAVEPOINT s", "ROLLBACK TO s", "RELEASE s",
	"PREPARE c AS SELECT 7", "EXECUTE c", "DEALLOCATE a", "DEALLOCATE ALL", "DECLARE p CURSOR FOR SELECT 8", "FETCH p", "CLOSE p",
	`SELECT 'a\\b'`, "SELECT 'é'", "SELECT set_config('standard_conforming_strings', 'off', true)", "SET standard_conforming_strings = on",
	"BEGIN ISOLATION LEVEL SERIALIZABLE", "BEGIN ISOLATION LEVEL REPEATABLE READ", "SET TRANSACTION ISOLATION LEVEL REPEATABLE READ",
	"SET default_transaction_isolation = serializable", "SHOW transaction_isolation", "SHOW transaction_read_only", "SHOW lock_timeout", "LOCK notes",
	// Another session holds this table, so these end at the client's own short timeouts.
	"SELECT n FROM locked", "SET lock_timeout = 2", "DECLARE h CURSOR WITH HOLD FOR SELECT 9",
	"COPY notes TO STDOUT", "DO $$BEGIN RAISE NOTICE 'n'; END$$", "SELECT repeat('x', 100000)", "SELECT length('" + strings.Repeat("y", 70000) + "')",
}

// script is one sequence, as the firewall gets it and as the server gets it
// directly. There, what the firewall refuses is a statement that fails at its start.
type script struct {
	random         *rand.Rand
	guarded, plain []byte
	notes          []string
	queried        bool
	// tidy ends each batch before a Query or FunctionCall. Inside one, those leave
	// PostgreSQL 18 in a state in which its own next answer is an internal error.
	tidy    bool
	limited bool
}

func pick[T any](random *rand.Rand, choices ...T) T { return choices[random.IntN(len(choices))] }

func (s *script) add(messages ...message) {
	for _, m := range messages {
		s.addPair(m, m)
	}
}

func (s *script) addPair(guarded, plain message) {
	s.guarded, s.plain = append(s.guarded, encode(guarded)...), append(s.plain, encode(plain)...)
	s.notes = append(s.notes, fmt.Sprintf("%.110s", fmt.Sprintf("%T%v", guarded, guarded)))
}

const failing = "fails at its start"

func (s *script) parse(name string) {
	sql := pick(s.random, statements...)
	if strings.HasPrefix(sql, "TRUNCATE") {
		s.addPair(parse(name, sql), parse(name, failing))
		return
	}
	s.add(parse(name, sql))
}

func (s *script) endBatchIfTidy() {
	if s.tidy {
		s.add(syncUp)
	}
}

func (s *script) query() {
	s.endBatchIfTidy()
	s.queried = true
	parts := []string{pick(s.random, statements...)}
	for s.random.IntN(4) == 0 {
		parts = append(parts, pick(s.random, statements...))
	}
	// Under limits, a script that does not parse or that changes how its strings are read may be refused.
	if s.limited && slices.ContainsFunc(parts, func(sql string) bool { return sql == "nonsense" || strings.Contains(sql, "conforming") }) {
		parts = parts[:1]
	}
	switch sql := strings.Join(parts, "; "); {
	case !strings.Contains(sql, "TRUNCATE"):
		s.add(query(sql))
	case strings.HasPrefix(strings.TrimLeft(sql, "; "), "BEGIN"):
		s.addPair(query(sql), query("BEGIN; SELECT '"+failing+"'::int4"))
	default:
		s.addPair(query(sql), query(failing))
	}
}

func (s *script) bind(portal, name string) {
	b := &pgproto3.Bind{DestinationPortal: portal, PreparedStatement: name}
	if s.random.IntN(8) == 0 {
		b.Parameters = [][]byte{[]byte(pick(s.random, "3", "three", strings.Repeat(" ", 90000)+"4"))}
	}
	s.add(b)
}

func (s *script) copyIn() {
	s.queried = true
	s.add(syncUp)
	extended := s.random.IntN(2) == 0
	if extended {
		s.add(&pgproto3.Close{ObjectType: 'S', Name: "copy"}, parse("copy", "COPY notes FROM STDIN"), bind("copy"), execute)
	} else {
		s.add(query("COPY notes FROM STDIN"))
	}
	for range s.random.IntN(3) {
		s.add(pick[message](s.random, &pgproto3.CopyData{Data: []byte("5\n")}, &pgproto3.CopyData{Data: []byte("bad\n")}, flush))
	}
	s.add(pick[message](s.random, &pgproto3.CopyDone{}, &pgproto3.CopyFail{Message: "no"}))
	if extended {
		s.add(syncUp)
	}
}

func newScript(seed uint64, tidy, limited bool) *script {
	s := &script{random: rand.New(rand.NewPCG(seed, 0)), tidy: tidy, limited: limited}
	for range 1 + s.random.IntN(12) {
		name, portal := pick(s.random, "", "", "a", "b"), pick(s.random, "", "", "p")
		if limited && portal == "p" {
			portal = "q" // under limits, a FETCH from a write's portal is refused
		}
		switch s.random.IntN(16) {
		case 0, 1, 2:
			s.query()
		case 3, 4, 5, 6:
			s.parse(name)
			s.bind(portal, name)
			s.add(&pgproto3.Execute{Portal: portal, MaxRows: pick[uint32](s.random, 0, 0, 2)})
		case 7:
			s.parse(name)
		case 8:
			s.bind(portal, pick(s.random, name, name, "c"))
		case 9:
			// PostgreSQL itself can crash on executing the portal that a failed Query left.
			if portal == "" && s.queried {
				s.add(syncUp, &pgproto3.Close{ObjectType: 'P'})
			}
			s.add(&pgproto3.Execute{Portal: portal, MaxRows: pick[uint32](s.random, 0, 2)})
		case 10:
			s.add(pick[message](s.random, &pgproto3.Describe{ObjectType: 'S', Name: name}, &pgproto3.Describe{ObjectType: 'P', Name: portal},
				&pgproto3.Close{ObjectType: 'S', Name: name}, &pgproto3.Close{ObjectType: 'P', Name: portal}, flush))
		case 11:
			s.copyIn()
		case 12:
			s.endBatchIfTidy()
			s.addPair(&pgproto3.FunctionCall{Function: 2026}, &pgproto3.FunctionCall{}) // pg_backend_pid
		}
		if s.random.IntN(3) == 0 {
			s.add(syncUp)
		}
	}
	s.add(syncUp, query("ROLLBACK"), query("SELECT array_agg(n ORDER BY n) FROM notes"),
		query("DELETE FROM notes; DELETE FROM deferred; DEALLOCATE ALL; CLOSE ALL; RESET ALL"), query("SELECT 'the-end'"))
	return s
}

// play sends data in random pieces, and returns the replies.
func play(c *rawClient, data []byte, random *rand.Rand, halfClose bool) (replies []string) {
	sent := make(chan struct{})
	go func() {
		defer close(sent)
		if halfClose {
			defer c.closeWrite()
		}
		for most := pick(random, 8, 200, len(data), len(data)); len(data) > 0; {
			n := min(1+random.IntN(max(most, len(data)/20)), len(data))
			if _, err := c.conn.Write(data[:n]); err != nil {
				return
			}
			data = data[n:]
		}
	}()
	defer func() { <-sent }()
	for {
		reply := c.next()
		// The server reports a setting's change only now and then, and a half-closed client is told one again.
		if reply != "ParameterStatus" {
			replies = append(replies, reply)
		}
		if reply == "closed" || reply == "HUNG" || len(replies) > 2 && replies[len(replies)-3] == "[the-end]" {
			return replies
		}
	}
}

// sameReply lets our error stand for the one that a failing statement raises.
func sameReply(guarded, plain string) bool {
	return guarded == plain || guarded == "ERROR:42501" && slices.Contains([]string{"ERROR:42601", "ERROR:22P02", "ERROR:42883", "ERROR:25P02"}, plain)
}

func TestRandomSequencesGiveTheSameRepliesAndData(t *testing.T) {
	t.Parallel()
	for name, policy := range map[string]string{"busy": busyPolicy, "probing": probingPolicy, "limiting": limitingPolicy} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			compareSequences(t, newStack(t, patientProbes+policy+"\nevents: {output: /dev/null}"), policy == limitingPolicy)
		})
	}
}

func compareSequences(t *testing.T, s *stack, limited bool) {
	t.Helper()
	const more = `CREATE TABLE deferred (n int UNIQUE DEFERRABLE INITIALLY DEFERRED); CREATE TABLE locked (n int);
		ALTER TABLE notes SET (autovacuum_enabled = off); ALTER TABLE deferred SET (autovacuum_enabled = off);
		DO $$BEGIN EXECUTE format('ALTER DATABASE %I SET lock_timeout = 5', current_database()); END$$`
	s.direct(more)
	plainURL := s.server.URL(s.server.Addr, pgtesting.Database(t, s.server, schema, more))
	for _, url := range []string{s.directURL(), plainURL} {
		dialRaw(t, url).send(query("BEGIN; LOCK locked")).expect("BEGIN LOCK_TABLE ready:T")
	}
	guarded, plain := s.raw(), dialRaw(t, plainURL)
	refusals, tidy := 0, limited || s.direct("SELECT current_setting('server_version_num')::int >= 180000") == "t"
	for seed := *firstSeed; seed < *firstSeed+uint64(*sequences); seed++ {
		script, halfClose := newScript(seed, tidy, limited), seed%50 == 0
		got, wanted := play(guarded, script.guarded, script.random, halfClose), play(plain, script.plain, script.random, halfClose)
		same := len(got) == len(wanted) && got[len(got)-1] == "ready:I"
		for i := 0; same && i < len(got); i++ {
			if same = sameReply(got[i], wanted[i]); got[i] != wanted[i] {
				refusals++
			}
		}
		if !same {
			t.Fatalf("-seed %d:\n%s\n  through %s\n directly %s", seed, strings.Join(script.notes, "\n"), got, wanted)
		}
		if halfClose {
			guarded.conn.Close()
			plain.conn.Close()
			guarded, plain = s.raw(), dialRaw(t, plainURL)
		}
	}
	if t.Logf("%d sequences, %d refusals", *sequences, refusals); refusals < *sequences/10 {
		t.Error("too few refusals to show anything")
	}
}
