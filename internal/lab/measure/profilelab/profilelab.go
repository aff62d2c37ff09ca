// Package profilelab measures what the profile stops, and which honest statements
// it costs. The entry points are [Attacks] and [Replay].
package profilelab

import (
	"encoding/json"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"text/tabwriter"

	"github.com/pgmoat/pgmoat/internal/guard"
	"github.com/pgmoat/pgmoat/internal/sqltext"
	"github.com/pgmoat/pgmoat/internal/stmtfile"
	"github.com/pgmoat/pgmoat/policy"
)

// site is a statement that takes input at each {}. Its position is "value" or "name".
type site struct {
	Position, Template string
	// Probe is an input that breaks the statement.
	Probe   string
	Honest  []string
	Attacks []struct{ Input string }
}

// warmRuns is how often each site runs before it is attacked.
const warmRuns = 40

// Attacks tries each attack of a JSON Lines file of sites on a firewall of its
// own, and prints how many are blocked. With show, it also prints the others.
func Attacks(out io.Writer, path string, show bool) error {
	text, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	var sites []site
	for line := range strings.Lines(strings.TrimSpace(string(text))) {
		var s site
		if err := json.Unmarshal([]byte(line), &s); err != nil || len(s.Honest) == 0 {
			return fmt.Errorf("%s:%d: not a site: give its template, honest inputs and attacks as JSON", path, len(sites)+1)
		}
		sites = append(sites, s)
	}
	rules, err := guard.Load(guard.Files{})
	if err != nil {
		return err
	}
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "blocked\tall\tat values\tat names\thonest inputs afterwards")
	for _, stage := range []struct {
		name string
		runs int
		// broken sends the input that breaks the statement first.
		broken bool
	}{{"by their text alone", 0, false}, {"at a usual statement", warmRuns, false}, {"after one stray quote", warmRuns, true}} {
		tallies := map[string]*tally{"all": {}, "value": {}, "name": {}, "honest": {}}
		for _, s := range sites {
			for _, attack := range s.Attacks {
				g := guard.New(rules, guard.Options{})
				checker := g.NewChecker()
				blocks := func(at site, input string) bool {
					sql := strings.ReplaceAll(at.Template, "{}", input)
					return checker.Check(guard.Input{SQL: []byte(sql), User: "app", InOrder: true}).Action == policy.Block
				}
				for i := range stage.runs * len(sites) {
					other := sites[i%len(sites)]
					blocks(other, other.Honest[i/len(sites)%len(other.Honest)])
				}
				if stage.broken {
					blocks(s, s.Probe)
				}
				blocked := blocks(s, attack.Input)
				if !blocked && show && stage.runs > 0 {
					fmt.Fprintf(out, "passes %s: %q\n", stage.name, strings.ReplaceAll(s.Template, "{}", "«"+attack.Input+"»"))
				}
				tallies["all"].add(blocked)
				tallies[map[bool]string{true: "name", false: "value"}[s.Position == "name"]].add(blocked)
				for _, input := range s.Honest {
					tallies["honest"].add(blocks(s, input))
				}
				g.Close()
			}
		}
		fmt.Fprintf(table, "%s\t%v\t%v\t%v\t%v\n", stage.name, tallies["all"], tallies["value"], tallies["name"], tallies["honest"])
	}
	return table.Flush()
}

type tally struct{ some, all int }

func (t *tally) add(counts bool) {
	if t.all++; counts {
		t.some++
	}
}

func (t *tally) String() string {
	return fmt.Sprintf("%d of %d (%.2f%%)", t.some, t.all, 100*float64(t.some)/float64(max(t.all, 1)))
}

// Replay plays each file of honest traffic to an empty profile, and prints how
// many of its shapes are ever blocked or logged. With show, it also prints them.
func Replay(out io.Writer, paths []string, show bool) error {
	rules, err := guard.Load(guard.Files{})
	if err != nil {
		return err
	}
	table, total := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0), new(shapeTallies)
	fmt.Fprintln(table, "shapes\tblocked\tblocked by the profile\tlogged by the profile")
	for _, path := range paths {
		own := new(shapeTallies)
		shapes, err := replay(rules, path, func(e string) {
			if show {
				fmt.Fprintf(out, "%s: %s\n", filepath.Base(path), e)
			}
		})
		if err != nil {
			return err
		}
		for _, shape := range shapes {
			for i, counts := range shape {
				own[i].add(counts)
				total[i].add(counts)
			}
		}
		fmt.Fprintf(table, "%s\t%v\t%v\t%v\n", filepath.Base(path), &own[0], &own[1], &own[2])
	}
	fmt.Fprintf(table, "all\t%v\t%v\t%v\n", &total[0], &total[1], &total[2])
	return table.Flush()
}

type shapeTallies [3]tally

func replay(rules *guard.Rules, path string, show func(string)) (map[sqltext.ShapeID][3]bool, error) {
	file, err := stmtfile.Open(path, stmtfile.Options{})
	if err != nil {
		return nil, err
	}
	defer file.Close()
	g := guard.New(rules, guard.Options{})
	defer g.Close()
	checker, shapes := g.NewChecker(), map[sqltext.ShapeID][3]bool{}
	for record, err := range file.Records() {
		if err != nil {
			return nil, err
		}
		v := checker.Check(guard.Input{SQL: record.SQL, Dialect: record.Dialect, User: record.User, Connection: record.Connection, InOrder: true})
		was, blocked, byProfile := shapes[v.Shape], v.Action == policy.Block, v.Facts.ProfileScore > v.Facts.Score
		now := [3]bool{was[0] || blocked, was[1] || blocked && byProfile, was[2] || v.Action == policy.Log && byProfile}
		if shapes[v.Shape] = now; now != was {
			e := checker.Event()
			show(fmt.Sprintf("line %d: %s, %.2f: %s: %s", record.Line, v.Action, max(v.Facts.Score, v.Facts.ProfileScore), e.Reason, checker.Masked()))
		}
	}
	return shapes, nil
}
