#pragma once

namespace heaphammer {

// Head's mean over base's, from pairs of positive samples. Nothing is trimmed, so a rare slow trial counts in full.
//
// The bounds form a confidence sequence: the chance that the true ratio lies beyond one of them after ANY number of
// pairs is `tail`. So a caller may look after every pair, and stop or go on as it likes.
class MeanRatio {
 public:
  void Add(double base, double head);

  int pairs() const { return pairs_; }

  // These need a pair.
  double value() const { return head_ / base_; }
  double base_mean() const { return base_ / pairs_; }
  double head_mean() const { return head_ / pairs_; }

  // The bounds are 0 and infinity until the pairs can bound the ratio.
  double low(double tail) const;

  // Rare large samples of head's make the pairs look steadiest just when too few of them came. So this bound widens as
  // if it had also met a difference of `unseen` times base's mean.
  double high(double tail, double unseen = 0) const;

  // A guess at how many more pairs would put the low bound above `limit`. Infinite unless the pairs lean that way.
  double PairsToExceed(double limit) const;

 private:
  struct Bounds {
    double low;
    double high;
  };
  Bounds BoundsAt(double tail, double unseen) const;

  int pairs_ = 0;
  double base_ = 0;  // This and the rest are sums over the pairs.
  double head_ = 0;
  double base_squares_ = 0;
  double head_squares_ = 0;
  double products_ = 0;
};

}  // namespace heaphammer
