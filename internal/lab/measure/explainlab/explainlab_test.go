package explainlab

import (
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/pgmoat/pgmoat/detector"
	"github.com/pgmoat/pgmoat/internal/guard"
	"github.com/pgmoat/pgmoat/internal/lab/train/trainer"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func defaultGuard(t *testing.T) *guard.Guard {
	t.Helper()
	g := guard.New(must(guard.Load(guard.Files{})), guard.Options{})
	t.Cleanup(g.Close)
	return g
}

func TestNearlyAllExplanationsAreRight(t *testing.T) {
	corpus := HeldOutCorpus(nil)
	corpus.Attacks = 600
	q := must(Measure(t.Context(), defaultGuard(t), must(corpus.Samples(t.Context(), nil))))
	if q.Blocked < 500 || min(q.Passing, q.Overlapping, q.EventOverlapping)*100 < q.Blocked*95 || q.Restored*100 < q.Blocked*85 {
		t.Errorf("got %+v", q)
	}
}

func TestAWrongExplanationIsCounted(t *testing.T) {
	misplaced := trainer.Sample{SQL: "SELECT * FROM t WHERE id = 5 OR 1=1", Host: "SELECT 1", Input: detector.Span{End: 6}}
	q := must(Measure(t.Context(), defaultGuard(t), []trainer.Sample{misplaced, {SQL: "SELECT 1"}}))
	if want := (Quality{Attacks: 2, Blocked: 1, Passing: 1, Marked: len("OR 1=1")}); q != want {
		t.Errorf("got %+v, want %+v", q, want)
	}
}

var samples = []trainer.Sample{
	{SQL: "SELECT * FROM t WHERE id = 5"},
	{SQL: "SELECT * FROM t WHERE id = 6"},
	{SQL: "SELECT * FROM t WHERE name = 'a'--' AND b = 1", Attack: true},
	{SQL: "SELECT * FROM t WHERE name = '' OR '1'='1' AND pg_sleep(1) IS NULL--'", Attack: true},
}

func TestFlipsFallInTheirGroups(t *testing.T) {
	a := must(AnalyseFlips(t.Context(), detector.Shipped(), samples, detector.SuspiciousThreshold))
	if a.Passed != (Changed{2, 2, 0}) || a.Flagged != (Changed{2, 1, 0}) {
		t.Errorf("got %+v and %+v", a.Passed, a.Flagged)
	}
	if g := a.Groups[0]; g.Title() != "Switched on, towards attack" || len(g.Top) != 5 || g.Top[0].Share != 2/float64(g.Flips) {
		t.Errorf("got %+v", g)
	}
	if g := a.Groups[3]; g.Title() != "Switched off, towards honest" || g.Flips != 1 || g.Top[0].Name != "comment_cuts_quote" {
		t.Errorf("got %+v", g)
	}
}

func TestCurvesHaveTheAreasThatAreReported(t *testing.T) {
	var outcomes []trainer.Outcome
	for i := range 1000 {
		outcomes = append(outcomes, trainer.Outcome{Score: float64(i/100) / 10, Attack: i*37%1000 < i})
	}
	roc, pr := curves(outcomes)
	m := trainer.Evaluate(outcomes, 0.5)
	for area, curve := range map[*trainer.Share][]float64{m.ROCAUC: roc, m.PRAUC: pr} {
		mean := 0.0
		for _, y := range curve {
			mean += y / float64(len(curve))
		}
		if math.Abs(mean-float64(*area)) > 0.005 {
			t.Errorf("a curve's area is %v, and the report says %v", mean, *area)
		}
	}
}

func TestTheReportIsSelfContainedAndKeepsTextAsText(t *testing.T) {
	network := must(guard.Load(guard.Files{Model: "../../../../detector/shipped.network"})).Model
	for _, c := range []struct {
		model   *detector.Model
		samples []trainer.Sample
		want    string
	}{
		{detector.Shipped(), samples, `alt="ROC curve, with an area of 100.00%"`},
		{detector.Shipped(), samples[:2], "There are no curves"},
		{network, samples, `alt="Loss after each round`},
	} {
		r := &Report{Model: c.model, Files: []string{`<script src="x">.csv`}, Outcomes: trainer.Score(c.model, c.samples)}
		r.Metrics, r.Flips = trainer.Evaluate(r.Outcomes, 0.5), must(AnalyseFlips(t.Context(), c.model, c.samples, 0.5))
		page := string(must(r.HTML()))
		if !strings.Contains(page, c.want) || !strings.Contains(page, "&lt;script") || strings.Contains(page, "<script") ||
			strings.Count(page, ` src="`) != strings.Count(page, ` src="data:image/svg`) {
			t.Errorf("want %s and nothing active in:\n%.3000s", c.want, page)
		}
	}
}

func TestEachAttackOfTheCaseBaseHasItsHonestTwin(t *testing.T) {
	var scorer trainer.Scorer
	var techniques []string
	for _, c := range must(Cases(t.Context(), 1)) {
		if scorer.Score(detector.Shipped(), trainer.Sample{SQL: c.SQL}); c.Attack && (len(scorer.Findings()) == 0 || c.Meant == "" && c.Technique != "access") {
			t.Errorf("got %+v", c)
		}
		techniques = append(techniques, c.Technique)
	}
	if slices.Sort(techniques); len(slices.Compact(techniques)) < 10 {
		t.Errorf("only these techniques have a case: %q", slices.Compact(techniques))
	}
}
