package explainlab

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strconv"

	"github.com/go-analyze/charts"

	"github.com/pgmoat/pgmoat/internal/lab/train/trainer"
)

const (
	chartWidth, chartHeight = 460, 300
	// curveSteps is how many evenly spaced places a curve is drawn at, since the library's lines have no x values.
	curveSteps = 200
	intervals  = 4
)

var (
	inkColor  = charts.ColorFromHex("#39424e")
	chartFont = charts.FontStyle{FontSize: 9, FontColor: inkColor}
	palette   = charts.MakeTheme(charts.ThemeOption{
		AxisStrokeColor: inkColor.WithAlpha(140), AxisSplitLineColor: inkColor.WithAlpha(35), BackgroundColor: charts.ColorWhite, TextColor: inkColor,
		SeriesColors: []charts.Color{charts.ColorFromHex("#1f6fa8"), charts.ColorFromHex("#d98a1c")},
	})
	chartPadding = charts.NewBox(6, 12, 24, 6)
)

// point is the honest statements and the attacks that one threshold flags.
type point struct{ x, y float64 }

// curves returns the ROC and precision-recall curves, or nil unless the outcomes hold both labels.
func curves(outcomes []trainer.Outcome) (roc, pr []float64) {
	var counts []point
	for _, step := range trainer.Sweep(outcomes) {
		counts = append(counts, point{float64(step.Honest), float64(step.Attacks)})
	}
	flagged := counts[len(counts)-1]
	if flagged.x == 0 || flagged.y == 0 {
		return nil, nil
	}
	for step := range curveSteps + 1 {
		part := float64(step) / curveSteps
		alarms, found := part*flagged.x, max(part*flagged.y, 1)
		after, _ := slices.BinarySearchFunc(counts, alarms, func(p point, x float64) int { return cmp.Or(cmp.Compare(p.x, x), -1) })
		from, recall := counts[after-1], counts[after-1].y
		if after < len(counts) {
			recall += (counts[after].y - from.y) * (alarms - from.x) / (counts[after].x - from.x)
		}
		reached, _ := slices.BinarySearchFunc(counts, found, func(p point, y float64) int { return cmp.Compare(p.y, y) })
		roc, pr = append(roc, recall/flagged.y), append(pr, counts[reached].y/(counts[reached].x+counts[reached].y))
	}
	return roc, pr
}

func newPainter(height int) *charts.Painter {
	return charts.NewPainter(charts.PainterOptions{OutputFormat: charts.ChartOutputSVG, Width: chartWidth, Height: height})
}

func valueAxis(title string, least, most float64, format string) []charts.ValueAxisOption {
	return []charts.ValueAxisOption{{
		Title: title, TitleFontStyle: chartFont, Min: &least, Max: &most, LabelCount: intervals + 1, LabelFontStyle: chartFont,
		ValueFormatter: func(value float64) string { return fmt.Sprintf(format, value) },
	}}
}

func lineChart(x charts.CategoryAxisOption, y []charts.ValueAxisOption, names []string, lines ...[]float64) ([]byte, error) {
	option := charts.NewLineChartOptionWithData(lines)
	x.TitleFontStyle, x.LabelFontStyle, x.BoundaryGap = chartFont, chartFont, new(false)
	option.Theme, option.Padding, option.XAxis, option.YAxis = palette, chartPadding, x, y
	option.Symbol, option.LineStrokeWidth = charts.Symbol{Shape: charts.SymbolNone}, 2
	option.Legend = charts.LegendOption{SeriesNames: names, FontStyle: chartFont}
	painter := newPainter(chartHeight)
	if err := painter.LineChart(option); err != nil {
		return nil, err
	}
	return painter.Bytes()
}

func curveChart(curve []float64, xTitle, yTitle string) ([]byte, error) {
	labels := make([]string, len(curve))
	for i := range labels {
		labels[i] = fmt.Sprintf("%.2f", float64(i)/curveSteps)
	}
	return lineChart(charts.CategoryAxisOption{Title: xTitle, Labels: labels, LabelCount: intervals + 1}, valueAxis(yTitle, 0, 1, "%.2f"), nil, curve)
}

// roundsChart draws a figure after each round of training, on the training data and on what was held out.
func roundsChart(title string, training, heldOut []float64) ([]byte, error) {
	labels := make([]string, len(training))
	for i := range labels {
		labels[i] = strconv.Itoa(i + 1)
	}
	const tick = 0.02
	all := slices.Concat(training, heldOut)
	least := math.Floor(slices.Min(all)/tick) * tick
	most := max(math.Ceil(slices.Max(all)/tick)*tick, least+tick)
	return lineChart(charts.CategoryAxisOption{Title: "round", Labels: labels}, valueAxis(title, least, most, "%.3f"), []string{"training", "held out"}, training, heldOut)
}

func groupChart(group FlipGroup) ([]byte, error) {
	const rowHeight, axisHeight, tick = 30, 56, 4
	var shares []float64
	var names []string
	for _, f := range slices.Backward(group.Top) { // bars are drawn from the bottom up
		shares, names = append(shares, 100*f.Share), append(names, f.Name)
	}
	option := charts.NewBarChartOptionWithData([][]float64{shares})
	option.Theme, option.Padding, option.Horizontal = palette, chartPadding, true
	option.CategoryAxis = charts.CategoryAxisOption{Labels: names, LabelFontStyle: chartFont}
	option.ValueAxis = valueAxis("", 0, math.Ceil(slices.Max(shares)/tick)*tick, "%.0f%%")
	painter := newPainter(axisHeight + rowHeight*len(names))
	if err := painter.BarChart(option); err != nil {
		return nil, err
	}
	return painter.Bytes()
}
