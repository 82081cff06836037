package catalog

import api "loghealth.dev/loghealth/api/v1alpha1"

var etcdNearQuota = Kind{
	Type: api.EtcdNearQuota, Condition: api.RiskFree,
	anonymous: is("etcd", "running out of space"),
	nextStep: func(*api.Finding) Step {
		return Step{
			"Defragment etcd if little of its file is in use; otherwise delete objects, or raise its quota." + onEtcdNode,
			askEtcd + "/metrics | grep '^etcd_mvcc_db_total_size'",
		}
	},
}

var certificateExpiring = Kind{
	Type: api.CertificateExpiring, Condition: api.RiskFree,
	statement: phrase{"%s expires soon", "%s was about to expire"},
	nextStep: func(*api.Finding) Step {
		return Step{"Renew it before the date in the evidence." + onServerNode, "kubeadm certs check-expiration"}
	},
}

var clockSkew = Kind{
	Type: api.ClockSkew, Condition: api.RiskFree, Threshold: 3,
	statement: phrase{"the clock of %s disagrees with another node's", "the clock of %s disagreed with another node's"},
	nextStep: func(*api.Finding) Step {
		return Step{"Either clock may be the wrong one. Check time synchronization on both nodes. The command is for a node.", "timedatectl status"}
	},
}

var riskCauses = map[api.Cause]phrase{
	api.CauseNearlyFull: is("its database", "past 80% of its quota"),
	api.CauseGrowing:    {"it will reach its quota within a day", "it was due to reach its quota within a day"},
}

var riskLinks = map[api.LinkReason]link{
	api.LinkTakesMostSpace: {describe: func(root *api.Link, tense Tense) string {
		return root.Name + phrase{" take up the most", " took up the most"}[tense]
	}, nextStep: afterFilling},
	api.LinkHasMostObjects: {describe: func(root *api.Link, tense Tense) string {
		return phrase{"most of its objects are ", "most of its objects were "}[tense] + root.Name
	}, nextStep: afterFilling},
}

func afterFilling(_ *api.Finding, root *api.Link) Step {
	return Step{
		"Find what creates them, delete those that are not needed, and then defragment etcd. The command counts them by namespace.",
		"kubectl get " + root.Name + " -A --no-headers | cut -d ' ' -f 1 | uniq -c | sort -rn | head",
	}
}
