package timing

import "time"

// Source is where a prediction comes from.
type Source uint8

// The sources, the best first.
const (
	None        Source = iota
	FromHistory        // earlier runs of the shape
	Learned            // a model of this database
	PlanAlone          // a model of any database
	sources
)

func (s Source) String() string { return [...]string{"", "history", "learned", "plan"}[s] }

// Prediction is an expected run time. The zero value is no prediction.
type Prediction struct {
	// Low and High are the likely range of Time.
	Time, Low, High time.Duration
	Source          Source
	// Unreliable is set if the source is a model that has often been wrong of late.
	Unreliable bool
}

// Estimate is a prediction, and the planner's figures if there was a plan.
type Estimate struct {
	Prediction
	Cost, Rows float64
	HasPlan    bool
}

// Add makes e the estimate for running both. Its source is that of the longer.
func (e *Estimate) Add(other Estimate) {
	if other.Time > e.Time {
		e.Source, e.Unreliable = other.Source, other.Unreliable
	}
	e.Time, e.Low, e.High = min(e.Time+other.Time, longest), min(e.Low+other.Low, longest), min(e.High+other.High, longest)
	e.Cost, e.Rows, e.HasPlan = e.Cost+other.Cost, e.Rows+other.Rows, e.HasPlan || other.HasPlan
}

// Raise makes e at least as large as other.
func (e *Estimate) Raise(other Estimate) {
	if other.Time > e.Time {
		e.Prediction = other.Prediction
	}
	e.Cost, e.Rows, e.HasPlan = max(e.Cost, other.Cost), max(e.Rows, other.Rows), e.HasPlan || other.HasPlan
}

// atMost cuts a prediction down.
func (p Prediction) atMost(limit time.Duration) Prediction {
	p.Time, p.Low, p.High = min(p.Time, limit), min(p.Low, limit), min(p.High, limit)
	return p
}

// Less returns what is left of a prediction after some of the work is done.
func (p Prediction) Less(spent time.Duration) Prediction {
	p.Time, p.Low, p.High = max(p.Time-spent, 0), max(p.Low-spent, 0), max(p.High-spent, 0)
	return p
}
