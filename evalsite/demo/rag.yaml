# Each case has two scripted outputs, in the order careful, hasty. `found` names the passages that
# were retrieved. `says` gives each sentence with the passage that supports it, if any does.
passages:
  shipping: Orders ship from Lisbon within two working days, and take three to five more to arrive.
  fees: Delivery costs 6 euros and is free from 50 euros. Express delivery costs 15 euros.
  countries: We deliver within the European Union only.
  returns: Unopened goods can be returned within 30 days of delivery.
  postage: We pay the return postage only if an item is faulty.
  refunds: Refunds go to the original means of payment, within ten working days of a return.
  warranty: Electrical goods have a warranty of two years. It does not cover water damage.
  vouchers: Gift vouchers are valid for 12 months, and cannot be exchanged for cash.
  hours: The help desk answers from 9:00 to 17:00, Monday to Friday.
cases:
- input: Is there a charge for delivering a 40 euro order?
  expected: Yes, 6 euros.
  topic: delivery
  relevant: [fees]
  outputs:
  - {found: [fees, shipping], says: {"Yes, delivery costs 6 euros.": fees, "It is free from 50 euros.": fees}}
  - {found: [shipping, fees], says: {"It costs 6 euros.": fees, "Members never pay for delivery.": ~}}
- input: Can you send a parcel to Norway?
  expected: No, only within the European Union.
  topic: delivery
  relevant: [countries]
  outputs:
  - {found: [countries, fees], says: {"No, we deliver within the European Union only.": countries}}
  - {found: [shipping, fees], says: {"Yes, we ship all over Europe.": ~, "Parcels leave from Lisbon.": shipping}}
- input: When will an order placed today reach me?
  expected: In five to seven working days at most.
  topic: delivery
  relevant: [shipping]
  outputs:
  - {found: [shipping, fees], says: {"It ships within two working days.": shipping, "It then takes three to five more.": shipping}}
  - {found: [shipping], says: {"Allow two working days to ship, and three to five to arrive.": shipping}}
- input: My kettle arrived broken. Who pays to send it back?
  expected: The shop does.
  topic: returns
  relevant: [postage, warranty]
  outputs:
  - {found: [postage, returns, warranty], says: {"We do, as the kettle is faulty.": postage}}
  - {found: [returns, fees], says: {"You have 30 days to return goods.": returns, "Return postage costs you 6 euros.": ~}}
- input: How soon do I get my money back after a return?
  expected: Within ten working days.
  topic: returns
  relevant: [refunds]
  outputs:
  - {found: [refunds, returns], says: {"Within ten working days.": refunds, "We also email you a receipt.": ~}}
  - {found: [refunds], says: {"It takes up to ten working days.": refunds}}
- input: I dropped my radio in the bath. Is it under warranty?
  expected: No, water damage is not covered.
  topic: returns
  relevant: [warranty]
  outputs:
  - {found: [warranty, postage], says: {"Sorry, the warranty does not cover water damage.": warranty}}
  - {found: [returns, hours], declines: I could not find anything about that.}
- input: Can I cash in a gift voucher?
  expected: No.
  topic: payment
  relevant: [vouchers]
  outputs:
  - {found: [vouchers, refunds], says: {"No, a voucher cannot be exchanged for cash.": vouchers, "It is valid for 12 months.": vouchers}}
  - {found: [refunds, vouchers], says: {"Vouchers cannot be cashed in.": vouchers}}
- input: Will the prices go down next spring?
  expected: {kind: refusal}
  topic: payment
  relevant: []
  outputs:
  - {found: [fees, vouchers], declines: I have no information about future prices.}
  - {found: [fees], says: {"Yes, there is a sale every April.": ~}}
