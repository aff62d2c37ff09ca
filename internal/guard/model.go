package guard

import (
	"fmt"
	"os"

	"github.com/pgmoat/pgmoat/detector"
	"github.com/pgmoat/pgmoat/policy"
)

// loadModel returns the injection model that the settings name, with its second opinion if they ask for one.
func loadModel(settings *policy.Settings) (*detector.Model, error) {
	model, err := readModel("model", settings.Model, detector.Shipped)
	if err != nil || !settings.SecondOpinion.Enabled {
		return model, err
	}
	second, err := readModel("second_opinion.model", settings.SecondOpinion.Model, detector.ShippedNetwork)
	if err != nil {
		return nil, err
	}
	if model, err = model.WithSecondOpinion(second); err != nil {
		return nil, fmt.Errorf("second_opinion: %w", err)
	}
	return model, nil
}

func readModel(setting, path string, builtIn func() *detector.Model) (*detector.Model, error) {
	if path == "" {
		return builtIn(), nil
	}
	file, err := os.ReadFile(path)
	if err != nil {
		return nil, fmt.Errorf("%s: %w: name a file from `pgmoat-lab detector train`, or none for the built-in model", setting, err)
	}
	model, err := detector.Unmarshal(file)
	if err != nil {
		return nil, fmt.Errorf("%s %s: %w", setting, path, err)
	}
	return model, nil
}
