#pragma once

#include "workloads/programs/program.h"

namespace heaphammer::programs {

struct Order;

struct Item {
  static constexpr Field<std::uint32_t, "price"> kPrice{};
  static constexpr Field<std::uint32_t, "stock"> kStock{};
  static constexpr Class kClass{"Item", kPrice, kStock};
};

struct Customer {
  static constexpr Field<std::uint64_t, "balance"> kBalance{};
  static constexpr Field<Order, "latest"> kLatest{};  // The last order that was delivered.
  static constexpr Field<Bytes, "remark"> kRemark{};  // On the last payment.
  static constexpr Class kClass{"Customer", kBalance, kLatest, kRemark};
};

struct OrderLine {
  static constexpr Field<Item, "item"> kItem{};
  static constexpr Field<std::uint32_t, "amount"> kAmount{};
  static constexpr Field<Bytes, "label"> kLabel{};
  static constexpr Class kClass{"OrderLine", kItem, kAmount, kLabel};
};

struct Order {
  static constexpr Field<std::uint32_t, "customer"> kCustomer{};
  static constexpr Field<Array<OrderLine>, "lines"> kLines{};
  static constexpr Field<Order, "next"> kNext{};
  static constexpr Class kClass{"Order", kCustomer, kLines, kNext};
};

// A queue of the orders that await delivery.
struct District {
  static constexpr Field<Order, "first"> kFirst{};
  static constexpr Field<Order, "last"> kLast{};
  static constexpr Field<std::uint32_t, "waiting"> kWaiting{};
  static constexpr Class kClass{"District", kFirst, kLast, kWaiting};
};

// One warehouse with TPC-C's mix of transactions, after SPECjbb. An order waits in its district's queue, and is then
// its customer's latest until the next is delivered. Placing or looking up an order prints it on a screen that dies at
// once.
template <Memory M>
class Orders {
 public:
  static WorkloadInfo Info() {
    return {"orders",
            "one transaction of a warehouse: an order, a payment, a delivery or a query",
            "records of mixed lifetimes in lasting tables",
            1'000'000,
            {SizeParameter("customers", "customers, each with a latest order", 30'000),
             SizeParameter("items", "items in stock", 20'000),
             SizeParameter("pending", "orders that a delivery leaves in its district, of which there are 10", 300)}};
  }

  Orders(M& memory, const Job& job, Random random)
      : m_(memory),
        random_(random),
        customer_count_(SizeIn(job, "customers")),
        item_count_(SizeIn(job, "items")),
        pending_(SizeIn(job, "pending")) {
    for (std::uint32_t index = 0; index < item_count_; ++index) {
      m_.Set(m_.Get(items_, index), Item::kPrice, 100 + random_.Below(9900));
      m_.Poll();
    }
    for (std::uint32_t customer = 0; customer < customer_count_; ++customer) {
      Place(customer);
      Deliver(customer % kDistricts, pending_);
    }
  }

  std::uint64_t Step() {
    const std::uint32_t percentile = random_.Below(100);
    const std::uint32_t customer = random_.SkewedBelow(customer_count_);
    if (percentile < 45) return Print(Place(customer));
    if (percentile < 88) return Pay(customer);
    if (percentile < 92) return Print(m_.Get(m_.Get(customers_, customer), Customer::kLatest));
    if (percentile < 96) return Deliver(customer % kDistricts, pending_);
    return CountLowStock(customer % kDistricts);
  }

  void Finish() {
    if constexpr (M::kFrees) {
      for (std::uint32_t district = 0; district < kDistricts; ++district) Deliver(district, 0);
      for (std::uint32_t index = 0; index < customer_count_; ++index) {
        const auto customer = m_.Get(customers_, index);
        DropOrder(m_.Get(customer, Customer::kLatest));
        if (const auto remark = m_.Get(customer, Customer::kRemark)) m_.Drop(remark);
      }
      DropTable(districts_);
      DropTable(customers_);
      DropTable(items_);
    }
  }

 private:
  static constexpr std::uint32_t kDistricts = 10;
  static constexpr int kOrdersInStockQuery = 5;

  template <class T>
  RefIn<M, Array<T>> NewTable(std::uint32_t count) {
    const auto table = m_.Root(m_.template NewArray<T>(count));
    for (std::uint32_t index = 0; index < count; ++index) {
      const auto element = m_.template New<T>();
      m_.Set(table, index, element);
    }
    return table.get();
  }

  // Returns the order.
  RefIn<M, Order> Place(std::uint32_t customer) {
    const std::uint32_t count = 5 + random_.Below(11);
    const auto lines = m_.Root(m_.template NewArray<OrderLine>(count));
    for (std::uint32_t index = 0; index < count; ++index) {
      const auto line = NewLine();
      m_.Set(lines, index, line);
    }
    const auto order = m_.template New<Order>();
    m_.Set(order, Order::kCustomer, customer);
    m_.Set(order, Order::kLines, lines.get());
    const auto district = m_.Get(districts_, customer % kDistricts);
    const std::uint32_t waiting = m_.Get(district, District::kWaiting);
    waiting > 0 ? m_.Set(m_.Get(district, District::kLast), Order::kNext, order)
                : m_.Set(district, District::kFirst, order);
    m_.Set(district, District::kLast, order);
    m_.Set(district, District::kWaiting, waiting + 1);
    return order;
  }

  RefIn<M, OrderLine> NewLine() {
    const std::uint32_t index = random_.SkewedBelow(item_count_);
    const std::uint32_t quantity = 1 + random_.Below(10);
    const auto label = m_.Root(NewCopy(m_, labels_.Spell(index)));
    const auto line = m_.template New<OrderLine>();
    const auto item = m_.Get(items_, index);
    const std::uint32_t stock = m_.Get(item, Item::kStock);
    m_.Set(line, OrderLine::kItem, item);
    m_.Set(line, OrderLine::kAmount, quantity * m_.Get(item, Item::kPrice));
    m_.Set(line, OrderLine::kLabel, label.get());
    m_.Set(item, Item::kStock, stock + (stock < quantity + 10 ? 91 : 0) - quantity);
    return line;
  }

  // Fills a screen with a row for each line, and then reads it.
  std::uint64_t Print(RefIn<M, Order> order) {
    if (!order) return 0;
    const auto lines = m_.Root(m_.Get(order, Order::kLines));
    const std::uint32_t count = m_.Length(lines);
    const auto screen = m_.Root(m_.template NewArray<Bytes>(count));
    std::uint64_t read = 0;
    for (std::uint32_t index = 0; index < count; ++index) {
      const auto line = m_.Get(lines, index);
      read += m_.Length(m_.Get(line, OrderLine::kLabel));
      const auto row = NewCopy(m_, amounts_.Spell(m_.Get(line, OrderLine::kAmount)));
      m_.Set(screen, index, row);
    }
    for (std::uint32_t index = 0; index < count; ++index) read += HashText(m_.Elements(m_.Get(screen, index)));
    DropTable(screen);
    return read;
  }

  // Returns the new balance.
  std::uint64_t Pay(std::uint32_t index) {
    const std::uint32_t amount = 100 + random_.Below(500'000);
    const auto remark = NewCopy(m_, remarks_.Spell(amount));
    const auto customer = m_.Get(customers_, index);
    if (const auto former = m_.Get(customer, Customer::kRemark)) m_.Drop(former);
    m_.Set(customer, Customer::kRemark, remark);
    const std::uint64_t balance = m_.Get(customer, Customer::kBalance) - amount;
    m_.Set(customer, Customer::kBalance, balance);
    return balance;
  }

  // Delivers the district's oldest orders until no more than `left` wait. Returns what it charged.
  std::uint64_t Deliver(std::uint32_t index, std::uint32_t left) {
    const auto district = m_.Get(districts_, index);
    std::uint64_t charged = 0;
    for (std::uint32_t waiting = m_.Get(district, District::kWaiting); waiting > left; --waiting) {
      const auto order = m_.Get(district, District::kFirst);
      m_.Set(district, District::kFirst, m_.Get(order, Order::kNext));
      m_.Set(district, District::kWaiting, waiting - 1);
      m_.Set(order, Order::kNext, RefIn<M, Order>{});
      std::uint64_t total = 0;
      ForEachLine(order, [&](auto line) { total += m_.Get(line, OrderLine::kAmount); });
      const auto customer = m_.Get(customers_, m_.Get(order, Order::kCustomer));
      m_.Set(customer, Customer::kBalance, m_.Get(customer, Customer::kBalance) + total);
      DropOrder(m_.Get(customer, Customer::kLatest));
      m_.Set(customer, Customer::kLatest, order);
      charged += total;
    }
    return charged;
  }

  std::uint64_t CountLowStock(std::uint32_t district) {
    std::uint64_t low = 0;
    auto order = m_.Get(m_.Get(districts_, district), District::kFirst);
    for (int seen = 0; order && seen < kOrdersInStockQuery; ++seen, order = m_.Get(order, Order::kNext)) {
      ForEachLine(order, [&](auto line) { low += m_.Get(m_.Get(line, OrderLine::kItem), Item::kStock) < 20 ? 1 : 0; });
    }
    return low;
  }

  void ForEachLine(RefIn<M, Order> order, auto visit) {
    const auto lines = m_.Get(order, Order::kLines);
    for (std::uint32_t index = 0, count = m_.Length(lines); index < count; ++index) visit(m_.Get(lines, index));
  }

  void DropOrder(RefIn<M, Order> order) {
    if (!M::kFrees || !order) return;
    ForEachLine(order, [&](auto line) {
      m_.Drop(m_.Get(line, OrderLine::kLabel));
      m_.Drop(line);
    });
    m_.Drop(m_.Get(order, Order::kLines));
    m_.Drop(order);
  }

  // With its elements, none of which is null.
  void DropTable(const auto& table) {
    if constexpr (M::kFrees) {
      for (std::uint32_t index = 0, count = m_.Length(table); index < count; ++index) m_.Drop(m_.Get(table, index));
      m_.Drop(table);
    }
  }

  M& m_;
  Random random_;
  const std::uint32_t customer_count_;
  const std::uint32_t item_count_;
  const std::uint32_t pending_;
  Speller labels_{"from stock, item "};
  Speller amounts_{"cents due: "};
  Speller remarks_{"paid by transfer, with thanks, in cents: "};
  RootIn<M, Array<District>> districts_ = m_.Root(NewTable<District>(kDistricts));
  RootIn<M, Array<Customer>> customers_ = m_.Root(NewTable<Customer>(customer_count_));
  RootIn<M, Array<Item>> items_ = m_.Root(NewTable<Item>(item_count_));
};

}  // namespace heaphammer::programs
