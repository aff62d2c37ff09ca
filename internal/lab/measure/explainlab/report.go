package explainlab

import (
	"bytes"
	_ "embed" // for the page
	"encoding/base64"
	"html/template"

	"github.com/pgmoat/pgmoat/detector"
	"github.com/pgmoat/pgmoat/internal/lab/train/trainer"
)

//go:embed report.html
var reportPage string

// Report is a model's evaluation.
type Report struct {
	Model *detector.Model
	// Files name the statements.
	Files    []string
	Outcomes []trainer.Outcome
	Metrics  trainer.Metrics
	Flips    *FlipAnalysis
}

// HTML returns the report as one page, which loads nothing and runs no script.
func (r *Report) HTML() ([]byte, error) {
	var loss, accuracy [2][]float64
	for _, round := range r.Model.Curve() {
		loss = [2][]float64{append(loss[0], round.Loss), append(loss[1], round.HeldOutLoss)}
		accuracy = [2][]float64{append(accuracy[0], round.Accuracy), append(accuracy[1], round.HeldOutAccuracy)}
	}
	roc, pr := curves(r.Outcomes)
	page, err := template.New("report").Funcs(template.FuncMap{
		"percent": percent, "metricRows": MetricRows,
		"curveChart":  func(curve []float64, x, y string) (template.URL, error) { return image(curveChart(curve, x, y)) },
		"groupChart":  func(group FlipGroup) (template.URL, error) { return image(groupChart(group)) },
		"roundsChart": func(title string, y [2][]float64) (template.URL, error) { return image(roundsChart(title, y[0], y[1])) },
	}).Parse(reportPage)
	if err != nil {
		return nil, err
	}
	var out bytes.Buffer
	err = page.Execute(&out, struct {
		*Report
		ROC, PR         []float64
		Loss, Accuracy  [2][]float64
		Credit, Leaders string
	}{r, roc, pr, loss, accuracy, paperCredit, paperLeaders})
	return out.Bytes(), err
}

// image makes a chart the source of an img, where no text in it can become markup.
func image(svg []byte, err error) (template.URL, error) {
	return template.URL("data:image/svg+xml;base64," + base64.StdEncoding.EncodeToString(svg)), err //nolint:gosec // base64 holds no quote
}
