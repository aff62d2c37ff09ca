package console

import (
	"fmt"
	"math"
	"net/http"
	"slices"
	"strconv"
	"time"

	"github.com/go-analyze/charts"

	"github.com/pgmoat/pgmoat/timing"
)

// A chart holds no text from a client: the page puts that beside it. Its
// colours are those of console.css, and stand out on both light and dark.
var (
	passColor, logColor       = charts.ColorFromHex("#2f8fbf"), charts.ColorFromHex("#8d7fd6")
	throttleColor, blockColor = charts.ColorFromHex("#d99a1c"), charts.ColorFromHex("#e0484d")
	axisColor                 = charts.ColorFromHex("#7d8896")
	axisFont                  = charts.FontStyle{FontSize: 9, FontColor: axisColor}
)

const (
	chartHeight       = 170
	narrowest, widest = 200, 2000
	shapesCharted     = 10
	chartPolicy       = "default-src 'none'; style-src 'unsafe-inline'; frame-ancestors 'none'; sandbox"
)

func (c *Console) chart(w http.ResponseWriter, r *http.Request) {
	svg, fault := c.draw(r)
	if fault != nil {
		reply(w, nil, fault)
		return
	}
	w.Header().Set("Content-Type", "image/svg+xml")
	w.Header().Set("Content-Security-Policy", chartPolicy)
	_, _ = w.Write(svg) // the reader has gone
}

func (c *Console) draw(r *http.Request) ([]byte, *problem) {
	width, err := strconv.Atoi(r.FormValue("width"))
	if err != nil || width < narrowest || width > widest {
		return nil, badRequest(fmt.Sprintf("width must be from %d to %d", narrowest, widest))
	}
	history, fault := c.traffic.over(r)
	if fault != nil {
		return nil, fault
	}
	c.working.Lock()
	defer c.working.Unlock()
	painter := charts.NewPainter(charts.PainterOptions{OutputFormat: charts.ChartOutputSVG, Width: width, Height: chartHeight})
	switch r.PathValue("name") {
	case "traffic.svg":
		err = drawTraffic(painter, history)
	case "verdicts.svg":
		err = drawVerdicts(painter, history)
	case "slowest.svg":
		err = drawSlowest(painter, c.Guard.Predictor().Slowest(shapesCharted))
	default:
		return nil, &problem{http.StatusNotFound, "there is no such chart"}
	}
	var svg []byte
	if err == nil {
		svg, err = painter.Bytes()
	}
	if err != nil {
		return nil, &problem{http.StatusInternalServerError, "the chart could not be drawn: " + err.Error()}
	}
	return svg, nil
}

func theme(colors ...charts.Color) charts.ColorPalette {
	return charts.MakeTheme(charts.ThemeOption{
		AxisStrokeColor: axisColor.WithAlpha(120), AxisSplitLineColor: axisColor.WithAlpha(45),
		BackgroundColor: charts.Color{R: 255, G: 255, B: 255}, TextColor: axisColor, SeriesColors: colors,
	})
}

var padding = charts.NewBox(2, 10, 10, 2)

// valueAxis runs from 0 to a round number at or above highest, in four round steps.
func valueAxis(highest float64) charts.ValueAxisOption {
	const intervals = 4
	power := math.Pow10(int(math.Floor(math.Log10(max(highest/intervals, 1)))))
	step := power
	for _, multiple := range []float64{10, 5, 3, 2, 1} {
		if multiple*power*intervals >= highest {
			step = multiple * power
		}
	}
	return charts.ValueAxisOption{
		Min: new(0.0), Max: new(step * intervals), LabelCount: intervals + 1, LabelFontStyle: axisFont,
		ValueFormatter: func(value float64) string { return charts.FormatValueHumanizeShort(value, 1, false) },
	}
}

// timeAxis counts back from now, which reads the same in every time zone.
func timeAxis(count int, step time.Duration) charts.CategoryAxisOption {
	labels := make([]string, count)
	for i := range labels {
		labels[i] = "-" + inWords(time.Duration(count-i)*step)
	}
	labels[count-1] = "now"
	return charts.CategoryAxisOption{Labels: labels, LabelCount: 3, LabelFontStyle: axisFont}
}

func inWords(d time.Duration) string {
	switch {
	case d < time.Minute:
		return fmt.Sprintf("%.0f s", d.Seconds())
	case d < 2*time.Hour:
		return fmt.Sprintf("%.0f min", d.Minutes())
	}
	return fmt.Sprintf("%.0f h", d.Hours())
}

func drawTraffic(painter *charts.Painter, s *series) error {
	all := make([]float64, len(s.Points))
	for i, p := range s.Points {
		all[i] = p.Allow + p.Log + p.Throttle + p.Block
	}
	option := charts.NewLineChartOptionWithData([][]float64{all})
	option.Theme, option.Padding = theme(passColor), padding
	option.XAxis, option.YAxis = timeAxis(len(all), time.Duration(s.StepSeconds)*time.Second), []charts.ValueAxisOption{valueAxis(slices.Max(all))}
	option.XAxis.BoundaryGap, option.Symbol = new(false), charts.Symbol{Shape: charts.SymbolNone}
	option.FillArea, option.FillOpacity, option.LineStrokeWidth = new(true), 45, 2
	return painter.LineChart(option)
}

func drawVerdicts(painter *charts.Painter, s *series) error {
	// Below this width a bar for each step would be too thin to see.
	const roomForAll = 540
	stepsInBar := 1
	if painter.Width() < roomForAll {
		stepsInBar = 3
	}
	stacks, highest := make([][]float64, 3), 0.0
	for points := range slices.Chunk(s.Points, stepsInBar) {
		var blocked, throttled, logged float64
		for _, p := range points {
			n := per(p.counts, 1)
			blocked, throttled, logged = blocked+n.Block, throttled+n.Throttle, logged+n.Log
		}
		for i, count := range []float64{blocked, throttled, logged} {
			stacks[i] = append(stacks[i], count)
		}
		highest = max(highest, blocked+throttled+logged)
	}
	bar := time.Duration(s.StepSeconds) * time.Second * time.Duration(stepsInBar)
	option := charts.NewBarChartOptionWithData(stacks)
	option.Theme, option.Padding, option.StackSeries = theme(blockColor, throttleColor, logColor), padding, new(true)
	option.CategoryAxis, option.ValueAxis = timeAxis(len(stacks[0]), bar), []charts.ValueAxisOption{valueAxis(highest)}
	option.ValueAxis[0].Title, option.ValueAxis[0].TitleFontStyle = "in "+inWords(bar), axisFont
	return painter.BarChart(option)
}

func drawSlowest(painter *charts.Painter, shapes []timing.ShapeTimes) error {
	predicted := slices.Repeat([]float64{charts.GetNullValue()}, shapesCharted)
	actual, ranks, highest := slices.Clone(predicted), make([]string, shapesCharted), 0.0
	for i, shape := range shapes {
		predicted[i], actual[i], ranks[i] = timing.Milliseconds(shape.Predicted), timing.Milliseconds(shape.Actual), strconv.Itoa(i+1)
		highest = max(highest, predicted[i], actual[i])
	}
	option := charts.NewBarChartOptionWithData([][]float64{predicted, actual})
	option.Theme, option.Padding = theme(logColor, passColor), padding
	option.CategoryAxis = charts.CategoryAxisOption{Labels: ranks, LabelFontStyle: axisFont}
	option.ValueAxis = []charts.ValueAxisOption{valueAxis(highest)}
	return painter.BarChart(option)
}
