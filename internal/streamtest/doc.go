// Package streamtest tests the log follower and the engine together, on a fake
// clock, under cut connections, rotations and restarts.
package streamtest
