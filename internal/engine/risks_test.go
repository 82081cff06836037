package engine

import (
	"crypto/x509"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	api "loghealth.dev/loghealth/api/v1alpha1"
	"loghealth.dev/loghealth/internal/evidence"
)

const (
	mebibyte = 1 << 20
	day      = 24 * time.Hour
)

// measureEtcd moves the clock on at once, and then scrapes.
func (c *cluster) measureEtcd(after time.Duration, storage evidence.Storage) {
	c.now = c.now.Add(after)
	c.scrape(evidence.Latencies{Interval: time.Second, Storage: storage})
}

func (c *cluster) expectInSummary(want string) {
	c.t.Helper()
	if !strings.Contains(c.status.Summary, want) {
		c.t.Fatalf("the summary is %q, want %q in it", c.status.Summary, want)
	}
}

func TestAFillingEtcdIsARiskThatNamesItsResource(t *testing.T) {
	counts := map[string]int64{"configmaps": 500, "events": 9000, "pods": -1}
	for want, storage := range map[string]evidence.Storage{
		"configmaps take up the most":    {Bytes: 820 * mebibyte, Objects: counts, ObjectBytes: map[string]int64{"configmaps": 500 * mebibyte, "events": 4 * mebibyte, "pods": -1}},
		"most of its objects are events": {Bytes: 820 * mebibyte, Objects: counts},
		"its database is past 80%":       {Bytes: 820 * mebibyte, Objects: counts, ObjectBytes: map[string]int64{"configmaps": 2 * mebibyte, "events": 4 * mebibyte}},
	} {
		c := newMeasuredCluster(t, api.LogHealthReportSpec{EtcdQuota: "1Gi"})
		c.measureEtcd(0, evidence.Storage{Bytes: 810 * mebibyte})
		c.expectFindings()
		c.measureEtcd(0, storage)
		c.expect(api.RiskFree, "False/EtcdNearQuota")
		c.expect(api.Healthy, "True")
		c.expectInSummary("nothing is failing, but etcd is running out of space: " + want)

		stored := c.stored()
		if err := c.restartOperator(&stored); err != nil {
			t.Fatal(err)
		}
		c.syncPods()
		c.connect()
		c.expectFindings("EtcdNearQuota etcd NearlyFull x1!")
		c.measureEtcd(0, evidence.Storage{Bytes: 790 * mebibyte})
		c.expectFindings("EtcdNearQuota etcd NearlyFull x1!")
		c.measureEtcd(0, evidence.Storage{Bytes: 100 * mebibyte})
		c.expectFindings("EtcdNearQuota etcd NearlyFull x1")
	}
}

func TestOnlySteadyGrowthIsARisk(t *testing.T) {
	for name, test := range map[string]struct {
		sizes []int64
		risk  bool
	}{
		"steady":         {[]int64{100, 120, 140, 160, 180}, true},
		"too slow":       {[]int64{100, 105, 110, 115, 120}, false},
		"an install":     {[]int64{5, 300, 400, 400, 401}, false},
		"not seen long":  {[]int64{100, 200, 300, 400}, false},
		"after a defrag": {[]int64{100, 120, 140, 160, 180, 50}, false},
	} {
		c := newMeasuredCluster(t, api.LogHealthReportSpec{EtcdQuota: "1Gi"})
		for _, size := range test.sizes {
			c.measureEtcd(15*time.Minute, evidence.Storage{Bytes: size * mebibyte})
		}
		if got := c.condition(api.RiskFree); (got.Status == "False") != test.risk {
			t.Errorf("%s: RiskFree is %+v", name, got)
		}
	}
}

func TestAQuotaIsNeverGuessed(t *testing.T) {
	c := newMeasuredCluster(t, api.LogHealthReportSpec{})
	c.measureEtcd(0, evidence.Storage{Bytes: 2000 * mebibyte})
	c.expectFindings()
	if !slices.ContainsFunc(c.status.Coverage, func(s api.SignalCoverage) bool { return strings.Contains(s.Message, "spec.etcdQuota") }) {
		t.Errorf("the coverage does not ask for the quota: %+v", c.status.Coverage)
	}
}

func TestACertificateIsARiskOnlyLateInItsLife(t *testing.T) {
	valid := func(life, left time.Duration) evidence.Certificate {
		return evidence.Certificate{NotBefore: start.Add(left - life), NotAfter: start.Add(left)}
	}
	decade := valid(3650*day, 3000*day)
	for name, test := range map[string]struct {
		chain []evidence.Certificate
		want  []string
	}{
		"a year's, with two months left": {[]evidence.Certificate{valid(365*day, 60*day), decade}, nil},
		"a day's, due for renewal":       {[]evidence.Certificate{valid(day, 4*time.Hour), decade}, nil},
		"a day's, not renewed":           {[]evidence.Certificate{valid(day, time.Hour), decade}, []string{"CertificateExpiring the serving certificate of cp1 x1!"}},
		"the CA":                         {[]evidence.Certificate{valid(365*day, 300*day), valid(3650*day, 20*day)}, []string{"CertificateExpiring the cluster's CA x1!"}},
	} {
		t.Run(name, func(t *testing.T) {
			c := newCluster(t, 1, api.LogHealthReportSpec{})
			c.readyz(evidence.Readiness{Chain: test.chain})
			c.readyz(evidence.Readiness{Err: errors.New("it restarts")})
			c.expectFindings(test.want...)
			c.engine.SetObjects(&evidence.Objects{Listed: true})
			c.readyz(evidence.Readiness{Chain: []evidence.Certificate{decade, decade}})
			c.expect(api.RiskFree, "True")
		})
	}
}

func TestAnExpiredServingCertificateIsAFailure(t *testing.T) {
	for left, want := range map[time.Duration]string{-time.Minute: "False/ServerUnreachable", day: "True"} {
		c := newCluster(t, 1, api.LogHealthReportSpec{})
		c.readyz(evidence.Readiness{Err: fmt.Errorf("/readyz: %w", x509.CertificateInvalidError{Reason: x509.Expired, Cert: &x509.Certificate{NotAfter: start.Add(left)}})})
		if c.expect(api.ServersStable, want); left < 0 {
			c.expectInSummary("cp1 cannot be reached: expired certificate")
		}
		c.readyz(evidence.Readiness{})
		c.expect(api.ServersStable, "True")
	}
}

func TestClocksThatDisagreeAreARisk(t *testing.T) {
	for offset, want := range map[time.Duration]string{8 * time.Second: "True", -3 * time.Minute: "False/ClockSkew"} {
		c := newCluster(t, 2, api.LogHealthReportSpec{})
		c.sink(1).SetClockOffset(offset)
		c.wait(0)
		c.expect(api.RiskFree, want)
		c.expect(api.Healthy, "True")
	}
}

func TestAnUnknownErrorThatKeepsComingIsInTheSummary(t *testing.T) {
	c := newCluster(t, 1, api.LogHealthReportSpec{})
	c.logEachSecond(0, 9, "widget.go the widget is stuck")
	c.expectInSummary("no active problem")
	c.logEachSecond(0, 1, "widget.go the widget is stuck")
	c.expectInSummary("an unrecognized error keeps coming from widget.go:1")
	c.wait(3 * time.Minute)
	c.log(0, "widget.go the widget is stuck")
	c.expectInSummary("no active problem")
}

func TestTheFullestMemberDecides(t *testing.T) {
	c := newCluster(t, 3, api.LogHealthReportSpec{EtcdQuota: "1Gi"})
	for i, size := range []int64{980, 600, 600} {
		c.engine.OpenProbe(c.pods[i].ServerID, c.now).Latencies(evidence.Latencies{Time: c.now, Storage: evidence.Storage{Bytes: size * mebibyte}})
		c.wait(10 * time.Second)
		c.expectFindings("EtcdNearQuota etcd NearlyFull x1!")
	}
}

func TestARiskThatCanNoLongerBeSeenEnds(t *testing.T) {
	for name, test := range map[string]struct {
		edit  func(*cluster, *api.LogHealthReportSpec)
		after time.Duration
	}{
		"another target": {func(c *cluster, spec *api.LogHealthReportSpec) {
			c.pods[0].Namespace, spec.Target.Namespace = "tenant", "tenant"
		}, 0},
		"no quota": {func(_ *cluster, spec *api.LogHealthReportSpec) { spec.EtcdQuota = "" }, 10 * time.Minute},
	} {
		t.Run(name, func(t *testing.T) {
			c := newMeasuredCluster(t, api.LogHealthReportSpec{EtcdQuota: "1Gi"})
			c.measureEtcd(0, evidence.Storage{Bytes: 900 * mebibyte})
			c.editSpec(func(spec *api.LogHealthReportSpec) { test.edit(c, spec) })
			c.wait(test.after)
			c.expectFindings("EtcdNearQuota etcd NearlyFull x1")
		})
	}
}
