package forest

import (
	"math/rand/v2"
	"testing"

	"pgregory.net/rapid"

	"github.com/pgmoat/pgmoat/internal/testkit/propertytest"
)

func TestMoreOfARisingFeatureNeverLowersTheScore(t *testing.T) {
	data := generate(1, 600, 6, friedman)
	for i := range data.X {
		data.X[i] -= 0.5 // so that both signs are split on
	}
	trained := mustTrain(t, data, Options{Trees: 10, Rising: []int{0, 2, 3}})
	f, err := Unmarshal(fileOf(t, trained))
	if err != nil {
		t.Fatal(err)
	}
	propertytest.Check(t, func(t *rapid.T) {
		x := rapid.SliceOfN(rapid.Float32Range(-1, 1), 6, 6).Draw(t, "x")
		before := trained.Score(x)
		x[rapid.SampledFrom([]int{0, 2, 3}).Draw(t, "feature")] += rapid.Float32Range(0, 1).Draw(t, "step")
		if after := f.Score(x); after < before {
			t.Fatalf("%v fell to %v", before, after)
		}
	})
}

func TestRisingFeaturesKeepPairsAndLearnNoExcuse(t *testing.T) {
	const width, excuse = 8, 7
	random, data := rand.New(rand.NewPCG(1, 1)), Dataset{Width: width}
	for range 8000 {
		var x [width]float32
		for i := range x {
			x[i] = float32(oneIf(random.IntN(8) == 0))
		}
		data.X = append(data.X, x[:]...)
		data.Y = append(data.Y, min(x[0]*x[1]+x[2]*x[3]+x[4]*x[5]+x[6], 1)*(1-x[excuse]))
	}
	f := mustTrain(t, data, Options{Trees: 30, Rising: []int{0, 1, 2, 3, 4, 5, 6, excuse}})
	for x, attack := range map[[width]float32]bool{
		{}: false, {0: 1, 2: 1, 4: 1}: false, {excuse: 1}: false,
		{0: 1, 1: 1}: true, {2: 1, 3: 1}: true, {4: 1, 5: 1}: true, {6: 1}: true, {6: 1, excuse: 1}: true,
	} {
		if score := f.Score(x[:]); attack && score < 0.7 || !attack && score > 0.1 {
			t.Errorf("%v scores %.2f", x, score)
		}
	}
}
