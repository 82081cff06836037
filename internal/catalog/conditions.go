package catalog

import api "loghealth.dev/loghealth/api/v1alpha1"

// Need is evidence about each server without which the absence of a finding means nothing.
type Need uint8

// The needs. Several can be met by more than one signal.
const (
	// NeedLog is the whole log of the window.
	NeedLog Need = iota
	// NeedStart is knowing how the latest start went.
	NeedStart
	// NeedLatency is a way to see slow calls: traces, or the histograms.
	NeedLatency
	// NeedEtcd is NeedLatency, and no unexplained sign that etcd has stopped answering.
	NeedEtcd
	// NeedReady is that no readiness check keeps failing, which at default verbosity is not logged.
	NeedReady
	// NeedKMSReady is the same for the checks of KMS plugins alone.
	NeedKMSReady
)

// Condition describes one of the conditions that Healthy sums up.
type Condition struct {
	Type  api.ConditionType
	Needs []Need
	// Reason and Message are those of the status True.
	Reason  api.Reason
	Message string
}

// Conditions is in the order in which a status lists them.
var Conditions = []Condition{
	{api.WebhooksHealthy, []Need{NeedLog}, api.ReasonNoProblems, "no webhook is failing or slow"},
	{api.EtcdHealthy, []Need{NeedLog, NeedEtcd}, api.ReasonNoProblems, "etcd answers in time and without errors"},
	{api.StartupComplete, []Need{NeedStart}, api.ReasonStarted, "every API server has started"},
	{api.ServersStable, []Need{NeedLog, NeedReady}, api.ReasonNoProblems, "no API server has crashed or is missing"},
	{api.APIServicesHealthy, []Need{NeedLog}, api.ReasonNoProblems, "no APIService is logged as unavailable"},
	{api.AuthHealthy, []Need{NeedLog}, api.ReasonNoProblems, "authentication and its webhooks work"},
	{api.RequestsHealthy, []Need{NeedLog}, api.ReasonNoProblems, "requests neither time out nor panic"},
	{api.EncryptionHealthy, []Need{NeedLog, NeedKMSReady}, api.ReasonNoProblems, "encryption at rest has not failed"},
	{api.RulesSatisfied, []Need{NeedLog}, api.ReasonNoProblems, "no rule has reached its threshold"},
}
