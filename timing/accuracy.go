package timing

import (
	"math"
	"time"
)

// Accuracy sums up predictions against true times. The q-error of one is the
// larger of predicted/true and true/predicted.
type Accuracy struct {
	Count int `json:"count"`
	// Within25 is the share that is within 25% of the true time.
	Within25 float64 `json:"within_25"`
	MedianQ  float64 `json:"median_q_error"`
	P90Q     float64 `json:"p90_q_error"`
	// Distrusted is set for a model whose word blocks nothing.
	Distrusted bool `json:"-"`
}

// AccuracyOf sums up ratios of predicted to true time.
func AccuracyOf(ratios []float64) Accuracy {
	if len(ratios) == 0 {
		return Accuracy{}
	}
	within, errors := 0, make([]float64, len(ratios))
	for i, ratio := range ratios {
		if errors[i] = max(ratio, 1/ratio); math.Abs(ratio-1) <= 0.25 {
			within++
		}
	}
	return Accuracy{Count: len(ratios), Within25: float64(within) / float64(len(ratios)), MedianQ: Quantile(errors, 0.5), P90Q: Quantile(errors, 0.9)}
}

const (
	// A source is judged on its last scored predictions, once it has fewestScored.
	scored, fewestScored = 50, 10
	// WrongBy is the q-error from which a prediction counts as wrong.
	WrongBy = 5
)

// scorecard is how one source has done of late.
type scorecard struct {
	Ratios     []float64 `json:"ratios"`
	Distrusted bool      `json:"distrusted"`
}

func (c *scorecard) accuracy() Accuracy {
	accuracy := AccuracyOf(c.Ratios)
	accuracy.Distrusted = c.Distrusted
	return accuracy
}

// oftenWrong counts a prediction that was too long twice, because that is the
// kind that blocks an honest statement. Trust is harder to regain than to keep.
func (c *scorecard) oftenWrong() bool {
	wrong := 0
	for _, ratio := range c.Ratios {
		if ratio >= WrongBy {
			wrong += 2
		} else if ratio*WrongBy <= 1 {
			wrong++
		}
	}
	if c.Distrusted {
		return 3*wrong > len(c.Ratios)
	}
	return len(c.Ratios) >= fewestScored && 2*wrong > len(c.Ratios)
}

func (p *Predictor) score(predicted Prediction, took time.Duration, cutShort bool) {
	ratio := float64(predicted.Time) / float64(max(took, 1))
	if cutShort && ratio*WrongBy > 1 {
		return // nobody knows how wrong it was
	}
	p.mu.Lock()
	c := &p.scores[predicted.Source]
	if len(c.Ratios) >= scored {
		c.Ratios = c.Ratios[:copy(c.Ratios, c.Ratios[1:])]
	}
	c.Ratios = append(c.Ratios, ratio)
	changed := predicted.Source != FromHistory && c.oftenWrong() != c.Distrusted
	var accuracy Accuracy
	if changed {
		c.Distrusted = !c.Distrusted
		accuracy = c.accuracy()
	}
	p.mu.Unlock()
	if changed && p.options.TrustChanged != nil {
		p.options.TrustChanged(predicted.Source, accuracy)
	}
}
