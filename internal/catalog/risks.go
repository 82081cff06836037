package catalog

import api "loghealth.dev/loghealth/api/v1alpha1"

var etcdNearQuota = Kind{
	Type: api.EtcdNearQuota, Condition: api.RiskFree,
	statement: is("%s", "near its quota"),
}

var certificateExpiring = Kind{
	Type: api.CertificateExpiring, Condition: api.RiskFree,
	statement: timeless("%s expires soon"),
}

var clockSkew = Kind{
	Type: api.ClockSkew, Condition: api.RiskFree, Threshold: 3,
	statement: is("the clock of %s", "off"),
}

var riskCauses = map[api.Cause]phrase{}
