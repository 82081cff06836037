package checkpoint

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"slices"
	"strings"

	"github.com/klauspost/compress/flate"

	api "loghealth.dev/loghealth/api/v1alpha1"
)

const (
	version = "v1."
	// maxBytes bounds what a forged checkpoint can inflate to.
	maxBytes = 1 << 20
)

// Encode returns the version, and then base64 of deflated JSON.
func (c *Checkpoint) Encode() (string, error) {
	plain, err := json.Marshal(c)
	if err != nil {
		return "", err
	}
	var packed bytes.Buffer
	if err := flate.StatelessDeflate(&packed, plain, true, nil); err != nil {
		return "", err
	}
	return version + base64.RawStdEncoding.EncodeToString(packed.Bytes()), nil
}

// Decode reverses Encode.
func Decode(text string) (Checkpoint, error) {
	encoded, known := strings.CutPrefix(text, version)
	if !known {
		return Checkpoint{}, errors.New("its version is unknown")
	}
	plain := flate.NewReader(base64.NewDecoder(base64.RawStdEncoding, strings.NewReader(encoded)))
	var c Checkpoint
	if err := json.NewDecoder(io.LimitReader(plain, maxBytes)).Decode(&c); err != nil {
		return Checkpoint{}, err
	}
	return c, nil
}

// Bind ties the checkpoint to a report, and to the counts that its resume points end at.
func (c *Checkpoint) Bind(report string, findings []api.Finding) {
	c.Owner = crc32.ChecksumIEEE([]byte(report))
	for i := range findings {
		c.Owner += crc32.ChecksumIEEE(fmt.Appendf(nil, "%d %d", FindingID(&findings[i]), findings[i].Count))
	}
}

// BelongsTo reports whether the checkpoint was stored with this report and these
// findings. Any other would have lines counted twice, or not at all.
func (c *Checkpoint) BelongsTo(report string, findings []api.Finding) bool {
	if c.Owner != 0 {
		var own Checkpoint
		own.Bind(report, findings)
		return c.Owner == own.Owner
	}
	for id := range c.Findings {
		if !slices.ContainsFunc(findings, func(f api.Finding) bool { return FindingID(&f) == id }) {
			return false
		}
	}
	return true
}

// FindingID returns a finding's key in Checkpoint.Findings.
func FindingID(finding *api.Finding) uint32 {
	return crc32.ChecksumIEEE(fmt.Appendf(nil, "%s\x00%s\x00%s", finding.Type, finding.Subject, finding.Cause))
}

// Steps returns ascending seconds as the distances between them, which compress well.
func Steps(seconds []int64) []int64 {
	var steps []int64
	var previous int64
	for _, second := range seconds {
		steps, previous = append(steps, second-previous), second
	}
	return steps
}

// Seconds reverses Steps.
func Seconds(steps []int64) []int64 {
	var seconds []int64
	var second int64
	for _, step := range steps {
		second += step
		seconds = append(seconds, second)
	}
	return seconds
}

// Scope returns the namespace and container of the target, which is "<namespace>/<container>/<selector>".
func (c *Checkpoint) Scope() string {
	parts := strings.SplitN(c.Report.Target, "/", 3)
	return strings.Join(parts[:min(len(parts), 2)], "/")
}
