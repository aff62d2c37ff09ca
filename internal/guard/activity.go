package guard

import (
	"github.com/pgmoat/pgmoat/proxy"
	"github.com/pgmoat/pgmoat/timing"
)

// RunInfo is what an operator may see of a session's statement.
type RunInfo struct {
	// ShapeID is empty if there is no statement. Text is the shape's, which holds no values.
	ShapeID, Text string
	// Prediction has no Source if there is none.
	Prediction timing.Prediction
	// Throttles names the rules whose slots it holds or, while it is queued, waits for.
	Throttles []string
}

// DescribeRun says what a session's statement is. It may be called from any goroutine.
func DescribeRun(a proxy.Activity) (info RunInfo) {
	r := runOf(a.Run)
	if r == nil {
		return info
	}
	info = RunInfo{ShapeID: r.analysis.shape.String(), Text: r.analysis.shapeText, Prediction: r.measure.Prediction()}
	if a.State != proxy.Active && a.State != proxy.Queued {
		return info
	}
	if r.particular != nil {
		for _, rule := range r.throttles {
			info.Throttles = append(info.Throttles, rule.Name)
		}
	}
	for _, rule := range r.overruns {
		if a.State == proxy.Active && a.StateAge >= rule.MinPredictedTime {
			info.Throttles = append(info.Throttles, rule.Name)
		}
	}
	return info
}
