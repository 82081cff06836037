package probe

import (
	"slices"
	"strings"

	dto "github.com/prometheus/client_model/go"

	"loghealth.dev/loghealth/internal/evidence"
	"loghealth.dev/loghealth/internal/redact"
)

const objectSizeFamily = "apiserver_resource_size_estimate_bytes"

// Each figure has had several names.
var (
	sizeFamilies    = []string{"apiserver_storage_size_bytes", "apiserver_storage_db_total_size_in_bytes", "etcd_db_total_size_in_bytes"}
	countFamilies   = []string{"apiserver_resource_objects", "apiserver_storage_objects"}
	storageFamilies = slices.Concat(sizeFamilies, countFamilies, []string{objectSizeFamily})
)

func (f families) storage() evidence.Storage {
	s := evidence.Storage{ObjectBytes: f.sum(objectSizeFamily, groupResource)}
	for _, family := range sizeFamilies {
		for _, series := range f[family].GetMetric() {
			s.Bytes = max(s.Bytes, int64(series.GetUntyped().GetValue()))
		}
	}
	for _, family := range countFamilies {
		if s.Objects = f.sum(family, groupResource); len(s.Objects) > 0 {
			break
		}
	}
	return s
}

func groupResource(series *dto.Metric) string {
	if name := strings.TrimSuffix(label(series, "resource")+"."+label(series, "group"), "."); redact.IsName(name) {
		return name
	}
	return ""
}
