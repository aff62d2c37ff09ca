package main

import (
	"fmt"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/pgmoat/pgmoat/internal/guard"
)

// mostGrowth is how much more a byte may cost than in a smaller statement, which the processor's caches hold.
const mostGrowth = 1.5

// form is a kind of statement, which grows by repeating its unit.
type form struct{ name, start, unit, end string }

var (
	forms = []form{
		{"an IN list", "SELECT * FROM t WHERE id IN (", "123456, ", "1)"},
		{"rows of values", "INSERT INTO t VALUES ", "(1, 'a name', now()), ", "(1, '', NULL)"},
		{"a chain of ORs", "SELECT * FROM t WHERE ", "(a = 1 AND b = 'x') OR ", "c = 1"},
		{"many statements", "", "UPDATE t SET a = a + 1 WHERE id = 7; ", ""},
		{"one string", "SELECT '", "it''s a long text ", "'"},
		{"open brackets", "SELECT ", "(", "1"},
		{"comments", "SELECT 1 ", "/* ' */ -- )\n", ""},
	}
	statementSizes = []int{1e3, 1e4, 1e5, 1e6, 1e7}
)

func (r *run) sizes() error {
	worst, worstForm := 0.0, ""
	for _, f := range forms {
		growth, err := r.growthOf(f)
		if err != nil {
			return err
		}
		if growth > worst {
			worst, worstForm = growth, f.name
		}
	}
	r.row("Statements of 1 kB to 10 MB", fmt.Sprintf("linear: a byte costs at most %gx as much as in any smaller one", mostGrowth),
		fmt.Sprintf("%.2fx at worst, for %s", worst, worstForm), worst <= mostGrowth)
	return nil
}

// growthOf returns the most by which a byte's time exceeds that at a smaller size.
func (r *run) growthOf(f form) (growth float64, err error) {
	g, err := newGuard()
	if err != nil {
		return 0, err
	}
	defer g.Close()
	checker, serial := g.NewChecker(), 0
	// turn judges a megabyte, or one larger statement, each time with a new name so that the cache never answers.
	turn := func(size int) contender {
		const name = "AAAAAA"
		sql := []byte("SELECT " + name + "; " + f.start + strings.Repeat(f.unit, size/len(f.unit)) + f.end)
		return timed(func() {
			for range max(1e6/size, 1) {
				serial++
				for i := range len(name) {
					sql[len("SELECT ")+i] = 'K' + byte(serial>>(4*i)&15)
				}
				checker.Check(guard.Input{SQL: sql})
			}
		})
	}
	var turns []contender
	for _, size := range statementSizes {
		turns = append(turns, turn(size))
	}
	took, err := takeTurns(r.duration/time.Duration(len(forms)), turns...)
	if err != nil {
		return 0, err
	}
	var speeds []float64 // in MB/s
	for i, size := range statementSizes {
		if speeds = append(speeds, max(float64(size)/1e6, 1)/took[i].median()); i > 0 {
			growth = max(growth, slices.Max(speeds[:i])/speeds[i])
		}
	}
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	_, err = turns[len(turns)-1]()
	runtime.ReadMemStats(&after)
	r.note("%s, from 1 kB to 10 MB: %.0f MB/s; the last allocates %d MB", f.name, speeds, (after.TotalAlloc-before.TotalAlloc)/1e6)
	return growth, err
}
