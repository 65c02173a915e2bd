package helped

import (
	"strings"
	"testing"

	"github.com/afterclose/afterclose/tools/probe/internal/finding"
)

// In these scripts the first event has id 6.
const (
	writes  = "write op=create site=3 test=2 "
	removeU = "remove path=U recursive site=4 test=2 "
	removeF = "remove path=F recursive site=4 test=2 "
	end     = "end test=2"
	late    = "race warning succeeded "
)

func TestWhatOrderAloneShows(t *testing.T) {
	const child = "spawn child=2 site=3 test=2; start pid=2 parent=1 language=node; site pid=2 file=b.js; "
	const beat = "write pid=2 site=8 op=create path=U/f; "
	for _, tt := range []struct{ name, script, want string }{
		{"a write is under way", writes + "path=U/f background; " + removeU + "missing=[6]; done of=7; " + end, late + "task a"},
		{"it has made its file, which the test may have seen", writes + "path=U/f background; " + removeU + "; done of=7; " + end, ""},
		{"a write begins during the removal", removeU + "; " + writes + "path=U/f; done of=6; " + end, late + "task a"},
		{"it fails the removal and the test", removeU + "; " + writes + "path=U/f; done of=6 failed; " + end + " failed; status", "race error failed task a"},
		{"the test ignores that", removeU + "; " + writes + "path=U/f; done of=6 failed; " + end + "; status", "race warning dropped task a"},
		{"the test has failed anyway", removeU + "; " + writes + "path=U/f; done of=6; " + end + " failed; status", ""},
		{"an rmdir fails, and was only a try", "remove path=U test=2; " + writes + "path=U/f; done of=6 failed; " + end, ""},
		{"the runner writes", removeU + "; write op=create site=5 test=2 path=U/f; done of=6; " + end, ""},

		{"a timer fires after its test", removeU + "; done of=6; " + end + "; " + writes + "path=U/f timer=5", late + "timer a"},
		{"a promise goes on after its test", removeU + "; done of=6; " + end + "; " + writes + "path=U/f", late + "task a"},
		{"a timer fires after the teardown's removal", removeU + "hook; done of=6; " + writes + "path=U/f timer=5; " + end, late + "timer a"},
		{"the teardown has armed it afterwards", removeU + "hook; done of=6; " + writes + "path=U/f timer=7; " + end, ""},
		{"the timer has made the removal itself", removeU + "hook timer=5; done of=6; " + writes + "path=U/f timer=5; " + end, ""},
		{"a test watches its timer fail", removeU + "; done of=6; " + writes + "path=U/f timer=5; " + end, ""},
		{"a test makes it again", removeU + "; done of=6; write op=mkdir test=2 path=U; " + end + "; " + writes + "path=U/f timer=5", ""},
		{"the next test uses the name", removeU + "; done of=6; " + end + "; begin text=b; write op=mkdir test=9 path=U; end test=9", ""},
		{"a shared thread works for the remover", end + "; begin text=b; remove path=U recursive test=7; " + writes + "path=U/f thread_since=5; done of=8; end test=7", late + "thread b"},

		{"a fixed name is removed in teardown", removeF + "hook; " + writes + "path=F/f; done of=6; " + end, late + "task a"},
		{"the test removes it on purpose", removeF + "; " + writes + "path=F/f; done of=6; " + end, ""},
		{"the next test clears it", end + "; begin text=b; remove path=F recursive test=7; " + writes + "path=F/f; done of=8; end test=7", late + "task a"},
		{"it is a lock", removeF + "hook; write op=mkdir site=3 test=2 path=F; done of=6; " + end, ""},
		{"another worker uses it", "start pid=2 language=node; " + removeF + "hook; write pid=2 op=create path=F/f; done of=7; " + end, ""},
		{"a timer brings it back", removeF + "hook; done of=6; " + end + "; write op=mkdir site=3 test=2 path=F timer=5", late + "timer a"},
		{"another program has brought it back", removeF + "hook; done of=6; " + end + "; " + writes + "path=F/f timer=5", ""},

		{"a thread writes in the runner's directory", "keep path=F test=2; " + end + "; " + writes + "path=F/d/f thread_since=5", "race warning kept thread a"},
		{"it is in time", "keep path=F test=2; " + writes + "path=F/f thread_since=5; " + end, ""},
		{"it was held until then", "keep path=F test=2; " + writes + "path=F/f background thread_since=5; " + end + "; engine path=F/f", "race warning kept thread a"},
		{"a later test goes back there", "keep path=F test=2; " + end + "; begin text=b; write op=create test=8 path=F/f; end test=8", ""},

		{"a child that loops is killed", child + beat + beat + "kill child=2 site=4; " + removeU + "; done of=12; " + end, "race error succeeded process a"},
		{"it has written once", child + beat + "kill child=2 site=4; " + removeU + "; done of=11; " + end, late + "process a"},
		{"it is waited for", child + beat + "kill child=2 site=4; waited child=2; " + removeU + "; done of=12; " + end, ""},
		{"it has handled its signal", child + beat + "kill child=2 site=4; handled child=2; " + removeU + "; done of=12; " + end, ""},
		{"it has written elsewhere", child + beat + "kill child=2 site=4; " + removeF + "hook; done of=11; " + end, ""},

		{"a file is open", "open held path=U/f site=3 test=2; " + removeU + "; done of=7; " + end, "file warning a"},
		{"the test removes a folder from under it", "open held path=F/f site=3 test=2; " + removeF + "; done of=7; " + end, ""},
		{"its writer is late too", "open held path=U/f site=3 test=2; " + removeU + "; " + writes + "path=U/g; done of=7; " + end, late + "task a"},
	} {
		if got := findings(play(t, Later, tt.script)); got != tt.want {
			t.Errorf("%s: got %q, want %q", tt.name, got, tt.want)
		}
	}
}

func TestTheEnginesFindings(t *testing.T) {
	const held = writes + "path=U/f background; " + removeU + "; "
	for _, tt := range []struct{ name, script, want string }{
		{"named once", held + "engine path=U/f dir=U outcome=retried; done of=7; " + end, "race warning retried task a"},
		{"its test fails in a worker", held + "engine path=U/f dir=U outcome=dropped; done of=7 failed; " + end + " failed; status", "race error failed task a"},
		{"the runner's own", "write op=create site=5 path=U/f background; " + removeU + "; engine path=U/f dir=U outcome=retried; done of=7; " + end, ""},
		{"a native call is held past the removal", removeU + "; arrives held; done of=6; engine held path=U/f dir=U outcome=succeeded; " + end, "race warning succeeded task a"},
		{"a test that has slept", removeU + "; done of=6; " + writes + "path=U/f; engine path=U/f dir=U outcome=succeeded; " + end, ""},
		{"in the middle of a test", writes + "path=F/f background; " + removeF + "; engine path=F/f dir=F outcome=succeeded; done of=7; " + end, late + "task a?"},
	} {
		if got := findings(play(t, Now, tt.script)); got != tt.want {
			t.Errorf("%s: got %q, want %q", tt.name, got, tt.want)
		}
	}
}

func TestWhichTestsAreSuspects(t *testing.T) {
	const background = writes + "path=U/f background "
	const tail = removeU + "; done of=8; " + end
	for _, tt := range []struct{ name, script, want string }{
		{"a write has ended in time", background + "; done of=6; " + tail, "a"},
		{"the program stood still for it", background + "; done of=6 idle; " + tail, ""},
		{"but only after the removal", background + "; " + removeU + "; done of=7; done of=6 idle; " + end, "a"},
		{"the test's file awaits it", "write op=create site=4 test=2 path=U/f background; done of=6 site=4; " + tail, ""},
		{"only other code does", background + "; done of=6 site=3; " + tail, "a"},
		{"its thread is joined", background + "thread=9; joined thread=9; " + tail, ""},
		{"it was long before", background + "at=-2000000; done of=6; " + tail, ""},
		{"the test has failed", background + "; done of=6; " + tail + " failed", ""},
		{"the next test removes it", background + "; done of=6; " + end + "; begin text=b; remove path=U recursive test=9; end test=9", "ab"},
		{"another program has", background + "; done of=6; " + end, "a"},
		{"a timer is near", "keep; pending site=3 test=2 ms=500; " + tail, "a"},
		{"it is far off", "keep; pending site=3 test=2 ms=5000; " + tail, ""},
		{"it is the runner's", "keep; pending site=5 test=2 ms=500; " + tail, ""},
		{"nothing is removed", "pending site=3 test=2 ms=500; " + end, ""},
		{"the runner keeps the directory", "keep path=F test=2; pending site=3 test=2; " + end, "a"},
		{"a child lives", "keep; spawn child=2 site=3 test=2; " + tail, "a"},
		{"it is waited for", "spawn child=2 site=3 test=2; waited child=2; " + tail, ""},
		{"it has only happened to end", "spawn child=2 site=3 test=2; waited child=2; " + tail + "; unheard child=2", "a"},
	} {
		if got := suspects(play(t, Later, tt.script)); got != tt.want {
			t.Errorf("%s: got %q, want %q", tt.name, got, tt.want)
		}
	}
}

func TestFaultOfAHelperIsShown(t *testing.T) {
	r := play(t, Later, "fault text=oops; "+end)
	r.Finish(finding.Ignore{})
	if text := r.Text(finding.Style{}); !strings.Contains(text, "a helper went wrong") || !strings.Contains(text, "oops") {
		t.Errorf("got %q", text)
	}
}
