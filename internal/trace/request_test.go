package trace

import "testing"

func TestRequest(t *testing.T) {
	for fields, want := range map[string]Request{
		"accept:a, */*,client:::1,subresource:token,resource:serviceaccounts,user-agent:x,verb:POST": {"::1", "create", "serviceaccounts", "token"},
		"client:10.0.0.1,resource:pods,verb:WATCH":                                                   {},
		"accept:,client:10.0.0.9,client:10.0.0.1,verb:LIST":                                          {},
		"key:/pods/a,type:*core.Pod,resource:pods":                                                   {},
	} {
		if got, ok := (Trace{{Fields: fields}}).Request(); ok != (want != Request{}) || ok && got != want {
			t.Errorf("%s: got %+v, %t; want %+v", fields, got, ok, want)
		}
	}
}
