package controllers

type backendWatch struct{}

// syncBackends runs before each evaluation. The caller holds the lock.
func (m *monitor) syncBackends() { _ = m.backends }
