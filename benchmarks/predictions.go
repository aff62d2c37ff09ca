package main

import (
	"bytes"
	"context"
	_ "embed" // for the script
	"encoding/json"

	"github.com/pgmoat/pgmoat/internal/lab/measure/timinglab"
	"github.com/pgmoat/pgmoat/timing"
)

//go:embed predict_scikit.py
var predictScript string

// predictions prints the accuracy of our run-time model beside scikit-learn's methods, on the same folds.
func (r *run) predictions(path string, byShape bool) error {
	samples, _, err := timinglab.Load([]string{path})
	if err != nil {
		return err
	}
	results, err := timinglab.Evaluate(context.Background(), samples, timinglab.EvalOptions{
		Folds: 5, Repeats: 3, Seed: 1, ByShape: byShape,
		Progress: func(done, total int) { r.note("%d of %d folds", done, total) },
		Peers: func(seen, unseen []*timing.Sample) (predicted map[string][]float64, err error) {
			fold, err := json.Marshal(map[string]any{"seen": seen, "unseen": unseen})
			if err != nil {
				return nil, err
			}
			out, err := r.runPython(predictScript, bytes.NewReader(fold))
			if err != nil {
				return nil, err
			}
			err = json.Unmarshal(out, &predicted)
			return predicted, err
		},
	})
	if err != nil {
		return err
	}
	return timinglab.WriteTable(r.out, results)
}
