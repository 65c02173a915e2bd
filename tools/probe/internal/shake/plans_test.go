package shake

import (
	"fmt"
	"math/rand/v2"
	"reflect"
	"slices"
	"testing"

	"github.com/afterclose/afterclose/stress/support/trial"
	"github.com/afterclose/afterclose/tools/probe/internal/intest/pause"
)

func surveyOf(places int, order *rand.Rand) survey {
	var record pause.Record
	for _, line := range order.Perm(places) {
		record.Visits = append(record.Visits, pause.Visit{Site: fmt.Sprint("a.go:", line), Goroutine: "work"})
	}
	record.Visits = append(record.Visits, pause.Visit{Site: pause.StartPrefix + "server"})
	record.Choices = []pause.Choice{{Taken: "case:b", Others: []string{"case:a"}}}
	s := newSurvey()
	s.learn(record)
	return s
}

func TestTheSeedDecidesEachRun(t *testing.T) {
	order := rand.New(rand.NewPCG(1, 2))
	for run := range 20 {
		plan := surveyOf(200, order).plan(7, run)
		if !reflect.DeepEqual(plan, surveyOf(200, order).plan(7, run)) {
			t.Errorf("run %d depends on the order of the places", run)
		}
		if reflect.DeepEqual(plan.Plan.Rules, surveyOf(200, order).plan(8, run).Plan.Rules) {
			t.Errorf("run %d does not depend on the seed", run)
		}
	}
}

func TestTheFirstRoundTriesEveryPlaceWithNoTime(t *testing.T) {
	for seed := range uint64(20) {
		s := surveyOf(100, rand.New(rand.NewPCG(seed, 0)))
		var record pause.Record
		for run := range round {
			for _, rule := range s.plan(seed, run).Plan.Rules {
				record.Taken = append(record.Taken, pause.Taken{Rule: rule})
			}
		}
		s.learn(record)
		takesTime := func(taken pause.Taken) bool { return taken.Rule.For > 0 || !taken.Rule.Thin }
		if reached, tried := s.places(); reached != 100 || tried != 100 || slices.ContainsFunc(record.Taken, takesTime) {
			t.Errorf("seed %d tries %d of %d", seed, tried, reached)
		}
	}
}

func TestLaterRunsFavourWhatIsUntried(t *testing.T) {
	s := surveyOf(1000, rand.New(rand.NewPCG(1, 2)))
	const sparse = 8 // a run of the lowest density
	untried := len(s.plan(1, sparse).Plan.Rules)
	for at := range s.tried {
		s.tried[at] = true
	}
	if tried := len(s.plan(1, sparse).Plan.Rules); tried > 60 || untried < 400 {
		t.Errorf("it picks %d that are tried, and %d that are not", tried, untried)
	}
}

func TestRunsTryEachArmAndOtherOrders(t *testing.T) {
	s := surveyOf(0, rand.New(rand.NewPCG(1, 2)))
	arms, orders := map[string]bool{}, map[string]bool{}
	for run := range 20 {
		plan := s.plan(1, run)
		orders[plan.Shuffle] = true
		arms[fmt.Sprint(plan.Plan.Rules)] = true
	}
	if len(arms) != 3 || len(orders) != 11 {
		t.Errorf("got %v and %v", arms, orders)
	}
}

func TestStressAndTheHooksAgreeOnTheVariable(t *testing.T) {
	if trial.ShakeVariable != pause.SeedVariable {
		t.Errorf("one sets %s, and the other reads %s", trial.ShakeVariable, pause.SeedVariable)
	}
}
