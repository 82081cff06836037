package streamtest

import (
	"encoding/json"
	"slices"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	api "loghealth.dev/loghealth/api/v1alpha1"
)

var skews = []time.Duration{-24 * time.Hour, -10 * time.Minute, -3 * time.Minute, -20 * time.Second, 0, 20 * time.Second, 10 * time.Minute}

// withSkews runs a test for nodes whose clocks are ahead by each of the skews.
func withSkews(t *testing.T, test func(*operator, *kubeletModel)) {
	t.Helper()
	for _, skew := range skews {
		t.Run(skew.String(), func(t *testing.T) {
			withOperator(t, func(o *operator, k *kubeletModel) {
				k.skew, o.pod.Started = skew, o.pod.Started.Add(skew)
				test(o, k)
			})
		})
	}
}

func (k *kubeletModel) logAgo(age time.Duration, texts ...string) {
	k.log(time.Now().Add(k.skew-age), texts...)
}

func (o *operator) expectLastSeen(age time.Duration) {
	o.t.Helper()
	status := o.after(0)
	failure := status.Findings[slices.IndexFunc(status.Findings, func(f api.Finding) bool { return f.Type == api.WebhookFailedClosed })]
	if got := time.Since(failure.LastSeen.Time); (got - age).Abs() > 5*time.Second {
		o.t.Errorf("the finding was last seen %s ago, want %s", got, age)
	}
	var offset time.Duration
	if measured := status.Instances[0].ClockOffset; measured != nil {
		offset = measured.Duration
	}
	if (offset - o.kubelet.skew).Abs() > 5*time.Second {
		o.t.Errorf("the clock's offset is %s, want %s", offset, o.kubelet.skew)
	}
}

func TestALiveOutageShowsWhateverTheNodesClock(t *testing.T) {
	withSkews(t, func(o *operator, k *kubeletModel) {
		o.start()
		o.expectWebhooks(time.Minute, metav1.ConditionTrue, api.ReasonNoProblems)
		k.logAgo(0, failedCall(1)...)
		o.expectWebhooks(200*time.Millisecond, metav1.ConditionFalse, api.Reason(api.WebhookFailedClosed))
		o.expectLastSeen(0)
		o.expectWebhooks(290*time.Second, metav1.ConditionFalse, api.Reason(api.WebhookFailedClosed))
		o.expectWebhooks(20*time.Second, metav1.ConditionTrue, api.ReasonNoProblems)
	})
}

func TestABacklogIsDatedByOurClock(t *testing.T) {
	for age, want := range map[time.Duration]metav1.ConditionStatus{time.Minute: metav1.ConditionFalse, 8 * time.Minute: metav1.ConditionTrue} {
		withSkews(t, func(o *operator, k *kubeletModel) {
			k.logAgo(age, failedCall(1)...)
			o.start()
			reason := map[metav1.ConditionStatus]api.Reason{metav1.ConditionFalse: api.Reason(api.WebhookFailedClosed), metav1.ConditionTrue: api.ReasonNoProblems}
			o.expectWebhooks(time.Second, want, reason[want])
			o.expectLastSeen(age)
		})
	}
}

func TestADiscardedCheckpointCountsNothingTwiceWhateverTheNodesClock(t *testing.T) {
	withSkews(t, func(o *operator, k *kubeletModel) {
		o.start()
		for i := range 3 {
			o.after(20 * time.Second)
			k.logAgo(0, failedCall(i)...)
		}
		o.expectCount(20*time.Second, api.WebhookFailedClosed, 3)
		o.store()
		o.kill()

		var status api.LogHealthReportStatus
		o.must(json.Unmarshal(o.stored, &status))
		status.Checkpoint = "v1:spoilt"
		o.engine = newEngine()
		if o.engine.Restore(&status, time.Now()) == nil {
			o.t.Fatal("the checkpoint was accepted")
		}
		time.Sleep(20 * time.Second)
		k.logAgo(0, failedCall(3)...)
		o.follow()
		o.expectCount(time.Second, api.WebhookFailedClosed, 4)
	})
}

func TestAClockThatIsSetIsFollowed(t *testing.T) {
	for _, step := range []time.Duration{-10 * time.Minute, 10 * time.Minute} {
		withOperator(t, func(o *operator, k *kubeletModel) {
			k.logAgo(0, chatter(1)...)
			o.start()
			o.after(time.Minute)
			k.do(func() { k.skew = step })
			k.logAgo(0, failedCall(2)...)
			o.expectWebhooks(time.Minute, metav1.ConditionFalse, api.Reason(api.WebhookFailedClosed))
			o.expectLastSeen(time.Minute)
		})
	}
}

func TestAReaderThatIsBehindSaysSoAndStillFindsAFailure(t *testing.T) {
	for _, delay := range []time.Duration{50 * time.Second, 6 * time.Minute} {
		withOperator(t, func(o *operator, k *kubeletModel) {
			o.start()
			o.after(time.Second)
			chat := func(d time.Duration) {
				for i := range int(d / time.Second) {
					k.do(func() { k.delay = min(k.delay+time.Second/2, delay) })
					k.logAgo(0, chatter(i)...)
					o.after(time.Second)
				}
			}
			chat(2*delay + time.Minute)
			status := o.after(0)
			if got := status.Instances[0]; got.Stream == api.StreamStreaming || got.ClockOffset != nil {
				t.Errorf("%s behind, the instance is %+v", delay, got)
			}
			o.expectWebhooks(0, metav1.ConditionUnknown, api.ReasonLogBehind)

			k.logAgo(0, failedCall(1)...)
			chat(delay + 5*time.Second)
			o.expectWebhooks(0, metav1.ConditionFalse, api.Reason(api.WebhookFailedClosed))

			delay = 0
			chat(6 * time.Minute)
			o.expectWebhooks(0, metav1.ConditionTrue, api.ReasonNoProblems)
			o.expectCount(0, api.WebhookFailedClosed, 1)
		})
	}
}
