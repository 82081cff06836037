package v1alpha1

// The causes of EtcdNearQuota.
const (
	CauseNearlyFull Cause = "NearlyFull"
	CauseGrowing    Cause = "Growing"
)

// KindResource stands for all the objects of a resource, such as configmaps.
const KindResource ObjectKind = "Resource"

// What fills etcd.
const (
	LinkTakesMostSpace LinkReason = "TakesMostSpace"
	LinkHasMostObjects LinkReason = "HasMostObjects"
)
