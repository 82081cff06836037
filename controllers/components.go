package controllers

type componentWatch struct{}

// syncComponents runs before each evaluation. The caller holds the lock.
func (m *monitor) syncComponents() { _ = m.components }
